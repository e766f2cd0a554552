import { clip } from "../../../util/text.ts";
import { maxMessageBytes, type TestResult } from "../test-results.ts";
import { type LineReader, printedFormat, type ReportFormat } from "./format.ts";

export const unittest: ReportFormat = printedFormat(unittestReader);

const statuses: Record<string, TestResult["status"]> = {
  ok: "passed",
  FAIL: "failed",
  ERROR: "failed",
  "unexpected success": "failed",
  "expected failure": "skipped",
  skipped: "skipped",
};
const outcome = new RegExp(`(?:^|\\.\\.\\. )(${Object.keys(statuses).join("|")})(?: ['"].*)?$`);

/** Reads `python -m unittest -v 2>&1`. A docstring or a warning can come between a test's name and its outcome. */
function unittestReader(): LineReader {
  const runs: TestResult[][] = [];
  const tests = new Map<string, TestResult>();
  let running: TestResult | undefined;
  let currentFailure: TestResult | undefined;
  /** What a test prints can hide its outcome, or look like a failure. The summary at the end names the real ones. */
  const undecided = new Set<TestResult>();

  const testNamed = (title: string, scope: string): TestResult => {
    const name = scope.endsWith(`.${title}`) ? scope : `${scope}.${title}`;
    // A module that does not load, or a fixture that fails.
    const whole = scope.includes("_FailedTest") || /^(?:setUp|tearDown)(?:Class|Module)$/.test(title);
    const test = tests.get(name) ?? { name, title, status: "failed", whole: whole || undefined };
    tests.set(name, test);
    return test;
  };

  return {
    read(line: string): void {
      const [, summary, title, scope] = /^(FAIL: |ERROR: )?([\w.]+) \((\w+\.[\w.]+)\)(?: |$)/.exec(line) ?? [];
      if (summary && title && scope) {
        currentFailure = Object.assign(testNamed(title, scope), { status: "failed" });
        undecided.delete(currentFailure);
      } else if (/^Ran \d+ tests? in/.test(line)) {
        currentFailure = undefined;
        for (const test of undecided) test.status = "passed";
        undecided.clear();
        runs.push([...tests.values()]);
        tests.clear();
      } else if (currentFailure) {
        if (!/^[=-]{70}$/.test(line))
          currentFailure.message = clip(`${currentFailure.message ?? ""}${line}\n`, maxMessageBytes);
      } else {
        if (title && scope) {
          running = testNamed(title, scope);
          undecided.add(running);
        }
        const word = outcome.exec(line)?.[1] ?? "";
        const status = statuses[word];
        if (!running || !status) return;
        running.status = status;
        if (word !== "FAIL" && word !== "ERROR") undecided.delete(running);
        running = undefined;
      }
    },
    end: (): TestResult[][] => [...runs, [...tests.values()]],
  };
}
