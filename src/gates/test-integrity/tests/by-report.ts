// The reports decide which tests were lost or skipped. Source only shows which new name stands for which old one.
import { posix } from "node:path";
import type { TestIntegrity } from "../../../orchestrator/core/model/gate.ts";
import { type TestResult, testKey, testLabel, unmatched, without, withStatus } from "../../reports/test-results.ts";
import { remedies } from "../weakening.ts";
import type { Findings } from "./findings.ts";
import { Heirs } from "./heirs.ts";
import type { Pairing } from "./pairing.ts";
import { ran, titleOf } from "./reported-names.ts";
import type { TestFile } from "./test-files.ts";

/** One gate's tests in the parent and in the candidate. */
export interface GateReports {
  gate: string;
  passed: boolean;
  before: TestResult[] | null;
  after: TestResult[] | null;
}

export interface ReportSummary {
  broken: TestIntegrity["broken"];
  addsTests: boolean;
  /** Whether the parent's reports list any test, and whether they list this file's. */
  hasReports: boolean;
  covers(path: string): boolean;
}

/** What the steps below share. */
interface Context {
  changed: Map<string, TestFile>;
  heirs: Heirs;
  findings: Findings;
}

export function compareReports(
  reports: GateReports[],
  files: TestFile[],
  pairing: Pairing,
  findings: Findings,
): ReportSummary {
  const [before, after] = [reports.flatMap((one) => one.before ?? []), reports.flatMap((one) => one.after ?? [])];
  const changed = new Map(files.map((file) => [file.path, file]));
  const heirs = new Heirs(before, after, changed, pairing);
  const context = { changed, heirs, findings };
  const broken = reports.flatMap((one) =>
    judgeGate(one, context).map((test) => ({ gate: one.gate, test: testLabel(test) })),
  );

  const listed = before.filter(({ whole }) => !whole);
  const covered = new Set(listed.flatMap((test) => [test.file, ...heirs.declaredBefore(test).map(({ path }) => path)]));
  const covers = (path: string): boolean => covered.has(path);
  const hasReports = listed.length > 0;
  if (hasReports && reports.every(({ passed }) => passed)) noteIdleTests(before, after, pairing, covers, context);
  return { broken, addsTests: [...heirs.unclaimed].some(({ whole }) => !whole), hasReports, covers };
}

/** Refuses the tests that a gate lost or now skips, and returns those that broke. */
function judgeGate({ gate, passed, before, after }: GateReports, { changed, heirs, findings }: Context): TestResult[] {
  if (!before || ran(before).length === 0) return [];
  if (!after && passed) {
    findings.refuse("", `The gate \`${gate}\` no longer gives a report of its tests.`, "Make its tests run again.");
    return [];
  }
  const { failing, skipped, missing, stoppedEarly } = compareResults(before, after);
  const pathOf = (test: TestResult): string => heirs.declaredBefore(test)[0]?.path ?? test.file ?? "";
  for (const test of skipped)
    findings.refuse(pathOf(test), `The test \`${testLabel(test)}\` is now skipped.`, remedies.unskip);

  // A file that is reported as one test is a script, which is judged by its source, or only a helper.
  const lost = heirs.claimFor(missing.filter(({ whole, file, name }) => !(whole && changed.has(file ?? name))));
  // Tests that did not run because of a crash or a load error are broken, not removed.
  if (stoppedEarly) return [...failing, ...withStatus(lost, "passed")];
  for (const test of lost) {
    if (heirs.seemsRewritten(test)) findings.rewritten(pathOf(test), testLabel(test));
    else findings.refuse(pathOf(test), `The test \`${testLabel(test)}\` was removed, or no longer runs.`);
  }
  return failing;
}

/** Shows the new tests that were skipped, or that no gate ran. */
function noteIdleTests(
  before: TestResult[],
  after: TestResult[],
  pairing: Pairing,
  covers: ReportSummary["covers"],
  { changed, heirs: { declaredAfter }, findings }: Context,
): void {
  const fresh = unmatched(without(after, before), without(before, after), titleOf);
  for (const test of withStatus(fresh, "skipped")) {
    findings.idle(declaredAfter(test)[0]?.path ?? test.file ?? "", titleOf(test), "was skipped");
  }
  // A new result that no declaration matches may be any new test's, under a computed name.
  const computed = new Set(fresh.filter((test) => !test.whole && !declaredAfter(test)[0]).map(({ file }) => file));
  const reported = new Set(after.flatMap(declaredAfter));
  const kindOf = (path: string): string => `${posix.dirname(path)} ${posix.extname(path)}`;
  const kinds = new Set(before.flatMap(({ file, whole }) => (file && !whole ? kindOf(file) : [])));
  for (const test of pairing.added) {
    const { path, title, skipped } = test;
    const isExpected = covers(path) || (!changed.get(path)?.before && (kinds.size === 0 || kinds.has(kindOf(path))));
    const mayHaveRun = reported.has(test) || computed.has(path) || computed.has(undefined);
    if (isExpected && !mayHaveRun && skipped !== "always")
      findings.idle(path, title, "is in no gate's report, so it never ran");
  }
}

function compareResults(
  before: TestResult[],
  after: TestResult[] | null,
): Record<"failing" | "skipped" | "missing", TestResult[]> & { stoppedEarly: boolean } {
  const now = after ?? [];
  const notPassing = without(withStatus(before, "passed"), withStatus(now, "passed"));
  const newFailures = without(withStatus(now, "failed"), withStatus(before, "failed"));
  const absent = without(notPassing, newFailures);
  // Removing a failing test also turns a gate green, so it counts too.
  const gone = [...absent, ...without(without(ran(before), ran(now)), absent).filter(({ whole }) => !whole)];
  const skips = new Set(without(withStatus(now, "skipped"), withStatus(before, "skipped")).map(testKey));
  return {
    failing: without(notPassing, absent),
    skipped: gone.filter((test) => skips.has(testKey(test))),
    missing: gone.filter((test) => !skips.has(testKey(test))),
    stoppedEarly: !after || newFailures.some(({ whole }) => whole),
  };
}
