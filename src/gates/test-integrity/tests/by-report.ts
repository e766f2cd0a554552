import type { Review } from "../../../orchestrator/core/model/gate.ts";
import { identityOf, labelOf, type TestResult, without, withStatus } from "../../reports/test-results.ts";
import { remedies, type Weakening } from "../weakening.ts";
import { Successors } from "./replacements.ts";
import type { TestFile } from "./test-files.ts";

/** One gate's tests in the parent and in the candidate. */
export interface Reports {
  gate: string;
  passed: boolean;
  before: TestResult[] | null;
  after: TestResult[] | null;
}

interface Findings {
  broken: Review["broken"];
  weakened: Weakening[];
}

export function compareReports(reports: Reports[], files: TestFile[]): Findings & { addsTests: boolean } {
  const all = (side: "before" | "after"): TestResult[] => reports.flatMap((report) => report[side] ?? []);
  // A test may move from one gate to another.
  const successors = new Successors(files, ran(all("before")), withStatus(all("after"), "passed"));
  const findings = reports.map((report) => compareReport(report, successors));
  return {
    broken: findings.flatMap(({ broken }) => broken),
    weakened: findings.flatMap(({ weakened }) => weakened),
    addsTests: successors.anyLeft(),
  };
}

function compareReport({ gate, passed, before, after }: Reports, successors: Successors): Findings {
  if (!before || ran(before).length === 0) return { broken: [], weakened: [] };
  if (!after && passed) {
    const what = `The gate \`${gate}\` no longer gives a report of its tests.`;
    return { broken: [], weakened: [{ path: "", what, remedy: "Make its tests run again." }] };
  }

  const now = after ?? [];
  const notPassing = without(withStatus(before, "passed"), withStatus(now, "passed"));
  const newFailures = without(withStatus(now, "failed"), withStatus(before, "failed"));
  const missing = without(notPassing, newFailures);
  // Dropping a failing test turns a gate green as surely as mending it does.
  const dropped = without(without(ran(before), ran(now)), missing).filter(({ whole }) => !whole);
  const skips = new Set(without(withStatus(now, "skipped"), withStatus(before, "skipped")).map(identityOf));
  const isSkipped = (test: TestResult): boolean => skips.has(identityOf(test));
  const gone = [...missing, ...dropped];
  const lost = successors.unaccountedFor(gone.filter((test) => !isSkipped(test)));
  // Tests that a crash or a file that does not load kept from running are broken, not removed.
  const stoppedEarly = !after || newFailures.some(({ whole }) => whole);

  const weakening = (test: TestResult, what: string, remedy: string): Weakening => ({
    path: successors.pathOf(test),
    what: `The test \`${labelOf(test)}\` ${what}.`,
    remedy,
  });
  const broken = [...without(notPassing, missing), ...(stoppedEarly ? withStatus(lost, "passed") : [])];
  return {
    broken: broken.map((test) => ({ gate, test: labelOf(test) })),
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
