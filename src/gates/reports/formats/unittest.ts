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
  const tests = new Map<string, TestResult>();
  let running: TestResult | undefined;
  let currentFailure: TestResult | undefined;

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
      if (summary && title && scope) currentFailure = Object.assign(testNamed(title, scope), { status: "failed" });
      else if (/^Ran \d+ tests? in/.test(line)) currentFailure = undefined;
      else if (currentFailure) {
        if (!/^[=-]{70}$/.test(line))
          currentFailure.message = clip(`${currentFailure.message ?? ""}${line}\n`, maxMessageBytes);
      } else {
        if (title && scope) running = testNamed(title, scope);
        const status = statuses[outcome.exec(line)?.[1] ?? ""];
        if (running && status) running.status = status;
        if (status) running = undefined;
      }
    },
    end: (): TestResult[] => [...tests.values()],
  };
}
