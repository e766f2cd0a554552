import * as z from "zod";

/** One test in a report. Two tests may share a file and a name. */
export const TestResult = z.object({
  /** Includes the names of its suites. */
  name: z.string(),
  /** The name in the test's own declaration, when `name` holds more. */
  title: z.string().optional(),
  status: z.enum(["passed", "failed", "skipped"]),
  /** Relative to the checkout. */
  file: z.string().optional(),
  line: z.number().optional(),
  message: z.string().optional(),
  /** It stands for a whole file, package or hook, as when a file does not load. It disappears once that is fixed. */
  whole: z.boolean().optional(),
  /** It failed, and then passed when its own runner tried it again. */
  flaky: z.boolean().optional(),
});
export type TestResult = z.infer<typeof TestResult>;

/** A run's tests as the main thread holds them. Only a worker thread decodes `list`, which may be very long. */
export interface TestReport extends Record<TestResult["status"], number> {
  list: Uint8Array;
}

export const maxMessageBytes = 4096;

export function encodeTests(tests: TestResult[]): string {
  return JSON.stringify(tests);
}

export function decodeTests(blob: Uint8Array): TestResult[] {
  return z.array(TestResult).parse(JSON.parse(new TextDecoder().decode(blob)));
}

export function toReport(tests: TestResult[]): TestReport {
  return { ...countByStatus(tests), list: new TextEncoder().encode(encodeTests(tests)) };
}

export function testKey({ file = "", name }: TestResult): string {
  return `${file}\n${name}`;
}

export function testLabel({ file, name }: TestResult): string {
  return file && !name.includes(file) ? `${file}: ${name}` : name;
}

function countByStatus(tests: TestResult[]): Record<TestResult["status"], number> {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const { status } of tests) counts[status]++;
  return counts;
}

export function without(tests: TestResult[], others: TestResult[]): TestResult[] {
  return unmatched(tests, others, testKey);
}

export function withStatus(tests: TestResult[], status: TestResult["status"]): TestResult[] {
  return tests.filter((test) => test.status === status);
}

/** For a gate that failed twice: a test counts as passed if it passed in either run. */
export function mergeRerun(first: TestResult[], second: TestResult[]): TestResult[] {
  const failed = withStatus(first, "failed");
  const stillFailed = new Set(without(failed, without(withStatus(second, "passed"), withStatus(first, "passed"))));
  return first.map((test) =>
    test.status === "failed" && !stillFailed.has(test) ? { ...test, status: "passed", message: undefined } : test,
  );
}

/** The items that have no counterpart among `others`. Each of `others` matches at most one item. */
export function unmatched<T>(items: T[], others: T[], getKey: (item: T) => string): T[] {
  const left = new Map<string, number>();
  for (const key of others.map(getKey)) left.set(key, (left.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const key = getKey(item);
    const count = left.get(key) ?? 0;
    left.set(key, count - 1);
    return count <= 0;
  });
}
