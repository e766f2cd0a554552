// The reports decide which tests were lost or skipped. Source only shows which new name stands for which old one.
import { posix } from "node:path";
import type { TestIntegrity } from "../../../orchestrator/core/model/gate.ts";
import { type TestResult, testKey, testLabel, unmatched, without, withStatus } from "../../reports/test-results.ts";
import type { TestCase } from "../source/read-tests.ts";
import { remedies } from "../weakening.ts";
import type { Findings } from "./findings.ts";
import { absorbedTests, canFail, maxCandidates, type Pairing } from "./pairing.ts";
import { groupBy, type TestFile } from "./test-files.ts";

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

export function compareReports(
  reports: GateReports[],
  files: TestFile[],
  pairing: Pairing,
  findings: Findings,
): ReportSummary {
  const [before, after] = [reports.flatMap((one) => one.before ?? []), reports.flatMap((one) => one.after ?? [])];
  const { untouched } = pairing;
  const declaredBefore = declarationFinder(pairing.before, untouched);
  const declaredAfter = declarationFinder(pairing.after, untouched);
  const passing = withStatus(after, "passed");
  const passingNames = new Set(passing.flatMap(declaredAfter).map(({ path, title }) => path + title));
  const running = new Set(pairing.after.filter((test) => canFail(test) && passingNames.has(test.path + test.title)));
  const absorbed = absorbedTests(pairing.before, [...running]);
  const changed = new Map(files.map((file) => [file.path, file]));
  const pathOf = (test: TestResult): string => declaredBefore(test)[0]?.path ?? test.file ?? "";

  // A test that newly passes, in any gate, can stand for one that left.
  const unclaimed = new Set(without(passing, ran(before)));
  const gainsTests = unclaimed.size > 0 || [...running].some((test) => !untouched.has(test));
  const heirs = groupBy(unclaimed, (test) => {
    const declared = declaredAfter(test)[0];
    const names = declared ? [`declared ${declared.title}`] : [`computed ${test.file ?? ""}`, "computed"];
    return [`title ${titleOf(test)}`, `family ${test.file} ${familyOf(test)}`, ...names];
  });
  const claim = (key: string): boolean => {
    const group = heirs.get(key) ?? [];
    while (group.length > 0) if (unclaimed.delete(group.pop() as TestResult)) return true;
    return false;
  };
  const claimRenamed = (test: TestResult): boolean => {
    const declared = declaredBefore(test);
    const computed = test.file && changed.get(test.file)?.after === null ? "computed" : `computed ${test.file ?? ""}`;
    if (declared.length === 0) return hasParameters(test) && !changed.has(pathOf(test)) ? false : claim(computed);
    return declared.some((old) => {
      const now = pairing.successors.get(old);
      if (now && claim(`declared ${now.title}`)) return true;
      // A display name or a table may give it a name that its source does not show.
      if (now && !running.has(now) && !untouched.has(now)) return claim(computed);
      return !now && !hasParameters(test) && absorbed.has(old);
    });
  };
  const families = new Set(after.filter(hasParameters).map(familyOf));
  const isRefactored = (old: TestCase): boolean => {
    const now = pairing.successors.get(old);
    return now !== undefined && running.has(now) && !untouched.has(now) && absorbed.has(old);
  };
  const seemsRewritten = (test: TestResult): boolean => {
    const declared = declaredBefore(test);
    if (declared.length === 0) return pairing.rewritten.has(pathOf(test));
    // Subtests that were made inline leave their test with all of its assertions, and with no subtest.
    const isInlined = hasParameters(test) && !families.has(familyOf(test));
    return declared.some((old) => pairing.rewritten.has(old) || (isInlined && isRefactored(old)));
  };

  const broken = reports.flatMap(({ gate, passed, before, after }) => {
    if (!before || ran(before).length === 0) return [];
    if (!after && passed) {
      findings.refuse("", `The gate \`${gate}\` no longer gives a report of its tests.`, "Make its tests run again.");
      return [];
    }
    const { failing, skipped, missing, stoppedEarly } = compareResults(before, after);
    const lost = missing
      // A file that is reported as one test is a script, which is judged by its source, or only a helper.
      .filter(({ whole, file, name }) => !(whole && changed.has(file ?? name)))
      .filter((test) => !claim(`title ${titleOf(test)}`))
      .filter((test) => !(hasParameters(test) && claim(`family ${test.file} ${familyOf(test)}`)))
      .filter((test) => !claimRenamed(test));
    for (const test of skipped)
      findings.refuse(pathOf(test), `The test \`${testLabel(test)}\` is now skipped.`, remedies.unskip);
    for (const test of stoppedEarly ? [] : lost) {
      if (gainsTests && seemsRewritten(test)) findings.rewritten(pathOf(test), testLabel(test));
      else findings.refuse(pathOf(test), `The test \`${testLabel(test)}\` was removed, or no longer runs.`);
    }
    // Tests that did not run because of a crash or a load error are broken, not removed.
    return [...failing, ...(stoppedEarly ? withStatus(lost, "passed") : [])].map((test) => ({
      gate,
      test: testLabel(test),
    }));
  });

  const listed = before.filter(({ whole }) => !whole);
  const covered = new Set(listed.flatMap((test) => [test.file, ...declaredBefore(test).map(({ path }) => path)]));
  const covers = (path: string): boolean => covered.has(path);
  if (listed.length > 0 && reports.every(({ passed }) => passed)) {
    const fresh = unmatched(without(after, before), without(before, after), titleOf);
    for (const test of withStatus(fresh, "skipped")) {
      findings.idle(declaredAfter(test)[0]?.path ?? test.file ?? "", titleOf(test), "was skipped");
    }
    // A new result that no declaration matches may be any new test's, under a computed name.
    const computed = new Set(fresh.filter((test) => !test.whole && !declaredAfter(test)[0]).map(({ file }) => file));
    const reported = new Set(after.flatMap(declaredAfter));
    const kindOf = (path: string): string => `${posix.dirname(path)} ${posix.extname(path)}`;
    const kinds = new Set(listed.flatMap(({ file }) => (file ? kindOf(file) : [])));
    for (const test of pairing.added) {
      const { path, title, skipped } = test;
      const isExpected = covers(path) || (!changed.get(path)?.before && (kinds.size === 0 || kinds.has(kindOf(path))));
      const mayHaveRun = reported.has(test) || computed.has(path) || computed.has(undefined);
      if (isExpected && !mayHaveRun && skipped === "no")
        findings.idle(path, title, "is in no gate's report, so it never ran");
    }
  }
  return { broken, addsTests: [...unclaimed].some(({ whole }) => !whole), hasReports: listed.length > 0, covers };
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

/** Finds the declarations that a reported test may come from. There are none when its name is computed. */
function declarationFinder(cases: TestCase[], untouched: Set<TestCase>): (test: TestResult) => TestCase[] {
  // Many tests may share a title, and only the first few are looked at.
  const changedFirst = cases.toSorted((a, b) => Number(untouched.has(a)) - Number(untouched.has(b)));
  const index = groupBy(changedFirst, ({ path, title }) => [`\n${title}`, `${posix.basename(path)}\n${title}`]);
  return (test) => {
    const file = test.file ?? "";
    // Mocha and RSpec join a test's name to its suites' with spaces.
    const words =
      file.endsWith(".rb") || !file
        ? titleOf(test)
            .split(" ")
            .slice(-maxCandidates * 2)
        : [];
    for (const title of [titleOf(test), familyOf(test), ...words.map((_, at) => words.slice(at).join(" "))]) {
      const found = index.get(`${posix.basename(file)}\n${title}`)?.slice(0, maxCandidates);
      if (found) return found.filter(({ path }) => path.endsWith(file.replace(/^\.\//, "")));
    }
    return [];
  };
}

function titleOf({ title, name }: TestResult): string {
  return title ?? name;
}

/** A test's title, less the parameters or the subtest that its runner adds. */
function familyOf(test: TestResult): string {
  return titleOf(test).replace(/^(\w+)(?:[[({/]| with data set).*$/s, "$1");
}

function hasParameters(test: TestResult): boolean {
  return familyOf(test) !== titleOf(test);
}

function ran(tests: TestResult[]): TestResult[] {
  return tests.filter(({ status }) => status !== "skipped");
}
