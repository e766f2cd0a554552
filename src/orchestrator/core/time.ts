/** Times are ISO 8601 in UTC with milliseconds, so they compare as text. */
export function later(time: string, ms: number): string {
  return new Date(Date.parse(time) + ms).toISOString();
}

export function latest(one: string, other: string): string {
  return Date.parse(one) > Date.parse(other) ? one : other;
}
