import type { TestIntegrity } from "../../../orchestrator/core/model/gate.ts";
import { type TestResult, testKey, testLabel, without, withStatus } from "../../reports/test-results.ts";
import { remedies, type Weakening } from "../weakening.ts";
import { Replacements } from "./replacements.ts";
import type { TestFile } from "./test-files.ts";

/** One gate's tests in the parent and in the candidate. */
export interface GateReports {
  gate: string;
  passed: boolean;
  before: TestResult[] | null;
  after: TestResult[] | null;
}

interface ReportFindings {
  broken: TestIntegrity["broken"];
  weakened: Weakening[];
}

export function compareReports(reports: GateReports[], files: TestFile[]): ReportFindings & { addsTests: boolean } {
  const all = (side: "before" | "after"): TestResult[] => reports.flatMap((report) => report[side] ?? []);
  // A test may move from one gate to another.
  const replacements = new Replacements(files, ran(all("before")), withStatus(all("after"), "passed"));
  const findings = reports.map((report) => compareReport(report, replacements));
  return {
    broken: findings.flatMap(({ broken }) => broken),
    weakened: findings.flatMap(({ weakened }) => weakened),
    addsTests: replacements.hasNewTests(),
  };
}

function compareReport({ gate, passed, before, after }: GateReports, replacements: Replacements): ReportFindings {
  if (!before || ran(before).length === 0) return { broken: [], weakened: [] };
  if (!after && passed) {
    const what = `The gate \`${gate}\` no longer gives a report of its tests.`;
    return { broken: [], weakened: [{ path: "", what, remedy: "Make its tests run again." }] };
  }

  const now = after ?? [];
  const notPassing = without(withStatus(before, "passed"), withStatus(now, "passed"));
  const newFailures = without(withStatus(now, "failed"), withStatus(before, "failed"));
  const missing = without(notPassing, newFailures);
  // Removing a failing test also turns a gate green, so it counts too.
  const dropped = without(without(ran(before), ran(now)), missing).filter(({ whole }) => !whole);
  const skips = new Set(without(withStatus(now, "skipped"), withStatus(before, "skipped")).map(testKey));
  const isSkipped = (test: TestResult): boolean => skips.has(testKey(test));
  const gone = [...missing, ...dropped];
  const lost = replacements.withoutReplacement(gone.filter((test) => !isSkipped(test)));
  // Tests that did not run because of a crash or a load error are broken, not removed.
  const stoppedEarly = !after || newFailures.some(({ whole }) => whole);

  const weakening = (test: TestResult, what: string, remedy: string): Weakening => ({
    path: replacements.findPath(test),
    what: `The test \`${testLabel(test)}\` ${what}.`,
    remedy,
  });
  const broken = [...without(notPassing, missing), ...(stoppedEarly ? withStatus(lost, "passed") : [])];
  return {
    broken: broken.map((test) => ({ gate, test: testLabel(test) })),
    weakened: [
      ...gone.filter(isSkipped).map((test) => weakening(test, "is now skipped", remedies.unskip)),
      ...(stoppedEarly ? [] : lost).map((test) =>
        weakening(test, "was removed, or no longer runs", remedies.restoreTest),
      ),
    ],
  };
}

function ran(tests: TestResult[]): TestResult[] {
  return tests.filter(({ status }) => status !== "skipped");
}
