import { isDeepStrictEqual } from "node:util";
import * as z from "zod";

export type Leg = Record<string, unknown>;

const legs = z.array(z.record(z.string(), z.unknown())).catch([]);
const Matrix = z.object({ include: legs, exclude: legs }).catchall(z.array(z.unknown()));

/** GitHub's own limit. */
const maxLegs = 256;
const maxLegLength = 4096;
const maxCombinations = 16 * maxLegs;

/** The legs that GitHub makes of a matrix: one empty leg without a matrix, and none of one that it would refuse. */
export function expandMatrix(matrix: unknown): Leg[] {
  if (matrix === null) return [{}];
  const parsed = Matrix.safeParse(matrix);
  if (!parsed.success) return [];
  const { include, exclude, ...axes } = parsed.data;
  const size = Object.values(axes).reduce((product, values) => product * values.length, 1);
  if (size > maxCombinations || include.length + exclude.length > maxLegs) return [];

  const combinations = Object.entries(axes).reduce<Leg[]>(
    (partial, [key, values]) => partial.flatMap((leg) => values.map((value) => ({ ...leg, [key]: value }))),
    [{}],
  );
  const original = combinations.filter(
    (leg) => Object.keys(leg).length > 0 && !exclude.some((pattern) => matches(leg, pattern)),
  );
  const added = include.filter((entry) => {
    // An entry extends every leg whose own values it leaves as they are. Failing that, it is a leg of its own.
    const extended = original.filter((leg) =>
      Object.entries(entry).every(([key, value]) => !Object.hasOwn(axes, key) || isDeepStrictEqual(leg[key], value)),
    );
    for (const leg of extended) Object.assign(leg, entry);
    return extended.length === 0;
  });
  const all = [...original, ...added];
  return all.length > maxLegs || all.some((leg) => JSON.stringify(leg).length > maxLegLength) ? [] : all;
}

/** An exclusion may name only some of a leg's keys, at any depth. */
function matches(value: unknown, pattern: unknown): boolean {
  if (typeof pattern !== "object" || pattern === null) return String(value) === String(pattern);
  const entries = new Map(Object.entries(value ?? {}));
  return Object.entries(pattern).every(([key, inner]) => matches(entries.get(key), inner));
}
