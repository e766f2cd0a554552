// A test that its own runner or script tried again counts once, with its last result.
import { groupBy } from "../../util/lists.ts";
import type { TestRun } from "./formats/format.ts";
import { type TestResult, testKey } from "./test-results.ts";

/** What a gate's script does when a runner fails. */
export type OnFailure = "retry" | "ignore" | "unknown";

/** One list of tests from a gate's runs, which are in the order that they ended. */
export function foldRetries(runs: TestRun[], onFailure: OnFailure, exitedZero: boolean): TestResult[] {
  const all = runs.flatMap(({ tests }) => tests);
  if (!all.some(isFailed) || onFailure === "ignore") return all;

  const passes = groupIntoPasses(runs);
  const folded = fold(passes, () => true);
  // An exit status of 0 beside a test that never passed says nothing about the others.
  if (onFailure === "retry" || (exitedZero && !folded.some(isFailed))) return folded;
  // The same tests may run under two settings, as tox does it. Only a retry picks out the failed ones.
  return fold(passes, (pass, { repeated, earlier }) => {
    return !pass.ambiguous && repeated === pass.tests.length && repeated < earlier;
  });
}

/** With `--repeat until-pass`, CTest reports only a test's last try. Its output shows the others. */
export function markCtestRetries(tests: TestResult[], output: string): TestResult[] {
  const failures = output.matchAll(/\bTest +#\d+: (.{1,500}?) \.+\*{3}(?:Failed|Timeout|Exception)/g);
  const failedOnce = new Set(Array.from(failures, ([, name]) => name));
  for (const { name } of tests.filter(isFailed)) failedOnce.delete(name);
  return tests.map((test) => (test.status === "passed" && failedOnce.has(test.name) ? { ...test, flaky: true } : test));
}

function isFailed({ status }: TestResult): boolean {
  return status === "failed";
}

/** A pass may leave a report for each package. A report that repeats a test belongs to a later pass. */
function groupIntoPasses(runs: TestRun[]): TestRun[] {
  const passes: TestRun[] = [];
  const lastPass = new Map<string, number>();
  for (const { tests, ambiguous } of runs) {
    const earlier = (test: TestResult): number => lastPass.get(testKey(test)) ?? lastPass.get(container(test)) ?? -1;
    const index = tests.reduce((latest, test) => Math.max(latest, earlier(test)), -1) + 1;
    for (const test of tests) {
      lastPass.set(testKey(test), index);
      if (test.whole && isFailed(test)) lastPass.set(container(test), index);
    }
    const pass = passes[index] ?? { tests: [] };
    passes[index] = pass;
    pass.ambiguous ||= ambiguous;
    for (const test of tests) pass.tests.push(test);
  }
  return passes;
}

/** Asked about a pass that repeats some failed tests: how many, and how many tests came before it. */
type IsRetry = (pass: TestRun, counts: { repeated: number; earlier: number }) => boolean;

function fold(passes: TestRun[], isRetry: IsRetry): TestResult[] {
  const settled: TestResult[][] = [];
  let current = new Map<string, TestResult[]>();
  for (const pass of passes) {
    const hadFailed = (test: TestResult): boolean =>
      current.get(testKey(test))?.some((earlier) => isFailed(earlier) || earlier.flaky) ?? false;
    const crashes = recoveredCrashes(current, pass.tests);
    const repeated = pass.tests.filter(hadFailed).length;
    const repeatsFailure = pass.tests.some((test) => current.get(testKey(test))?.some(isFailed));
    // Go's parent test runs again for each subtest that is retried, so it may have passed already.
    const mayBeRetry = repeatsFailure || crashes.length > 0 || repeated === pass.tests.length;
    if (!mayBeRetry || !isRetry(pass, { repeated, earlier: current.size })) {
      settled.push([...current.values()].flat());
      current = groupBy(pass.tests, testKey);
      continue;
    }
    for (const [key, later] of groupBy(pass.tests, testKey)) current.set(key, replace(current.get(key) ?? [], later));
    for (const { key, witness } of crashes) {
      current.delete(key);
      for (const test of current.get(testKey(witness)) ?? []) test.flaky = test.status === "passed" || undefined;
    }
  }
  return [...settled, ...current.values()].flat();
}

/** The tries of tests that share one name. A skip makes up for nothing. */
function replace(earlier: TestResult[], later: TestResult[]): TestResult[] {
  const failedFirst = earlier.toSorted((a, b) => Number(isFailed(b)) - Number(isFailed(a)));
  const replaced = later.map((test, index) => {
    const before = failedFirst[index];
    if (before && test.status === "skipped") return before;
    const wavered = before !== undefined && (isFailed(before) || before.flaky);
    return wavered && test.status === "passed" ? { ...test, flaky: true } : { ...test };
  });
  return replaced.concat(failedFirst.slice(later.length));
}

/** A file or package that failed as a whole has no entry once it works. A test that passes in it is the witness. */
function recoveredCrashes(
  current: Map<string, TestResult[]>,
  later: TestResult[],
): { key: string; witness: TestResult }[] {
  const containers = groupBy(later, container);
  return [...current].flatMap(([key, [test]]) => {
    const inside = (test?.whole && isFailed(test) && containers.get(container(test))) || [];
    const witness = inside.some(isFailed) ? undefined : inside.find(({ status }) => status === "passed");
    return witness ? [{ key, witness }] : [];
  });
}

/** A test's file, or else its package or class. */
function container({ file, name }: TestResult): string {
  return file ?? name.split(" > ", 1).join();
}
