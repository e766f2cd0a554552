// Fields that GitHub's JSON has everywhere.

export const fixedTimestamps = { created_at: "2026-01-01T00:00:00Z", updated_at: "2026-01-01T00:00:00Z" };

export function identifiers(kind: string, id: number): { id: number; node_id: string } {
  return { id, node_id: `${kind}_${id}` };
}

/** The same value under each of the names. */
export function each<T>(names: string, value: T): Record<string, T> {
  return Object.fromEntries(names.split(" ").map((name) => [name, value]));
}

/** The `NAME_url` fields that GitHub's schemas require and nobody follows. */
export function urlFields(url: string, names: string): Record<string, string> {
  return Object.fromEntries(names.split(" ").map((name) => [`${name}_url`, `${url}/${name}`]));
}

/** GitHub's times have whole seconds. */
export function timestamp(ms: number = Date.now()): string {
  return new Date(ms).toISOString().replace(/\.\d+/, "");
}
