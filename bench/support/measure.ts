/** One line of the table. Without a target, it is only reported. */
export interface Figure {
  measure: string;
  figure: string;
  target?: { text: string; held: boolean };
}

/** Throws if the product did not do the work that it was timed on. */
export type Benchmark = () => Promise<Figure[]>;

/** Each side's median. The sides take turns, so that a busy moment costs all of them alike. */
export async function medians<Side extends string>(
  rounds: number,
  sides: Record<Side, () => Promise<number>>,
): Promise<Record<Side, number>> {
  const all = Object.entries<() => Promise<number>>(sides).map(([name, take]) => ({
    name,
    take,
    samples: [] as number[],
  }));
  for (let round = 0; round < rounds; round++) for (const { take, samples } of all) samples.push(await take());
  return Object.fromEntries(all.map(({ name, samples }) => [name, median(samples)])) as Record<Side, number>;
}

export function median(samples: number[]): number {
  return percentile(samples, 50);
}

export function percentile(samples: number[], rank: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil((samples.length * rank) / 100) - 1] ?? Number.NaN;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export function ratio(measure: string, ms: number, againstMs: number, max?: number): Figure {
  const figure = `${(ms / againstMs).toFixed(2)} × (${duration(ms)} against ${duration(againstMs)})`;
  if (max === undefined) return { measure, figure };
  return { measure, figure, target: { text: `at most ${max} ×`, held: ms <= max * againstMs } };
}

export function under(measure: string, value: number, limit: number, unit: string): Figure {
  const figure = `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`;
  return { measure, figure, target: { text: `under ${limit} ${unit}`, held: value < limit } };
}

export function exactly(measure: string, count: number, wanted: number): Figure {
  return { measure, figure: String(count), target: { text: String(wanted), held: count === wanted } };
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

/** A megabyte is a million bytes. */
export function megabytes(kibibytes: number): number {
  return (kibibytes * 1024) / 1e6;
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}
