import * as z from "zod";

/** One line of a report. Two tests may share a file and a name. */
export const TestResult = z.object({
  /** With the suites around it. */
  name: z.string(),
  /** The name in the test's own declaration, when `name` holds more. */
  title: z.string().optional(),
  status: z.enum(["passed", "failed", "skipped"]),
  /** Relative to the checkout. */
  file: z.string().optional(),
  line: z.number().optional(),
  message: z.string().optional(),
  /** It stands for a whole file, package or hook, as when a file does not load. It goes when that is mended. */
  whole: z.boolean().optional(),
});
export type TestResult = z.infer<typeof TestResult>;

export const maxMessageBytes = 4096;

export function encodeTests(tests: TestResult[]): string {
  return JSON.stringify(tests);
}

export function decodeTests(blob: Buffer): TestResult[] {
  return z.array(TestResult).parse(JSON.parse(blob.toString()));
}

export function identityOf({ file = "", name }: TestResult): string {
  return `${file}\n${name}`;
}

export function labelOf({ file, name }: TestResult): string {
  return file && !name.includes(file) ? `${file}: ${name}` : name;
}

export function countOf(tests: TestResult[]): Record<TestResult["status"], number> {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const { status } of tests) counts[status]++;
  return counts;
}

export function without(tests: TestResult[], others: TestResult[]): TestResult[] {
  return unmatched(tests, others, identityOf);
}

export function withStatus(tests: TestResult[], status: TestResult["status"]): TestResult[] {
  return tests.filter((test) => test.status === status);
}

/** For a gate that failed twice: a test that passed in either run is not held against the change. */
export function bestOfBoth(first: TestResult[] | null, second: TestResult[] | null): TestResult[] | null {
  if (!first || !second) return first ?? second;
  const failed = withStatus(first, "failed");
  const stillFailed = new Set(without(failed, without(withStatus(second, "passed"), withStatus(first, "passed"))));
  return first.map((test) =>
    test.status === "failed" && !stillFailed.has(test) ? { ...test, status: "passed", message: undefined } : test,
  );
}

/** The items that have no counterpart among `others`. Each of those answers for one item only. */
export function unmatched<T>(items: T[], others: T[], keyOf: (item: T) => string): T[] {
  const left = new Map<string, number>();
  for (const key of others.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const key = keyOf(item);
    const count = left.get(key) ?? 0;
    left.set(key, count - 1);
    return count <= 0;
  });
}
