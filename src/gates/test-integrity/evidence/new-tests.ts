// What a change's tests showed on its parent's code.
import type { Proof } from "../../../orchestrator/core/model/gate.ts";
import type { Notice } from "../../../orchestrator/core/model/values.ts";
import { listed } from "../../../util/text.ts";
import { type TestResult, testKey, without, withStatus } from "../../reports/test-results.ts";
import { changesCode } from "../comments.ts";
import { compareCommits } from "../comparison.ts";
import { isTestCode } from "../file-kinds.ts";
import { asksOnlyFor, type TaskIntent } from "../intent.ts";
import { shortName } from "./quotes.ts";
import { decodeResults, type GateResult, type ProvenChange } from "./results.ts";

interface NewTestTrial extends ProvenChange {
  trial: GateResult[];
  task: TaskIntent;
  /** From `judgeOldTests`. These fail on the old code because they were rewritten, which proves nothing. */
  bent: string[];
  testPaths: string[];
}

interface GateProof {
  /** Null when the gate runs none of the changed tests. */
  proof: Proof | null;
  added?: TestResult[];
  /** A test that failed on the parent passes now, which speaks for the change as a new test would. */
  fixes?: boolean;
}

export async function judgeNewTests(input: NewTestTrial): Promise<{ proof: Proof; notices: Notice[] }> {
  const gates = input.trial.map(({ gate }) => judgeGate(input, gate));
  const found = new Set(gates.map(({ proof }) => proof));
  if (found.has("failed-before")) return { proof: "failed-before", notices: [] };
  if (found.has("unknown") || !found.has("passed-before")) return { proof: "unknown", notices: [] };
  const added = gates.flatMap((gate) => gate.added ?? []);
  return { proof: "passed-before", notices: gates.some(({ fixes }) => fixes) ? [] : await unproven(input, added) };
}

function judgeGate(input: NewTestTrial, gate: string): GateProof {
  const { before, after, trial } = decodeResults(input, gate);
  const bent = new Set(input.bent);
  const turnedRed = trial.result === "failed" && before.result === "passed";
  if (after.tests.length === 0) {
    if (trial.result === "passed") return { proof: "passed-before" };
    return { proof: turnedRed && !bent.has(gate) ? "failed-before" : "unknown" };
  }

  const passing = withStatus(after.tests, "passed").filter((test) => !bent.has(testKey(test)));
  const passingKeys = new Set(passing.map(testKey));
  const passesNow = (test: TestResult): boolean => passingKeys.has(testKey(test));
  const cured = (tests: TestResult[]): TestResult[] =>
    without(withStatus(tests, "failed"), withStatus(after.tests, "failed"));
  const failures = cured(trial.tests);
  if (failures.some(passesNow)) return { proof: "failed-before" };

  const added = without(passing, [...withStatus(before.tests, "passed"), ...withStatus(before.tests, "failed")]);
  // Tests that did not even load on the parent look new.
  const fixes = cured(before.tests).some((test) => test.whole || passesNow(test));
  const passedBefore: GateProof = { proof: "passed-before", added, fixes };
  if (added.length > 0 && without(added, withStatus(trial.tests, "passed")).length === 0) return passedBefore;
  // A test of something new cannot even be built or loaded without it.
  if (trial.tests.length === 0 ? turnedRed : failures.some(({ whole }) => whole)) return { proof: "failed-before" };
  if (added.length > 0 || failures.length > 0 || trial.tests.length === 0) return { proof: "unknown" };

  // What is new, if anything, is inside tests that the parent had.
  const changed = new Set(input.testPaths);
  return passing.some(({ file }) => !file || changed.has(file)) ? passedBefore : { proof: null };
}

async function unproven(input: NewTestTrial, added: TestResult[]): Promise<Notice[]> {
  const { task, testPaths } = input;
  const names = listed(added.map(shortName), 3);
  const fact =
    added.length > 0 ? `Its new tests, ${names}, pass on the old code too` : "No new test fails on the old code";
  const notice = (path: string, why: string): Notice[] => [
    { kind: "unproven-change", path, detail: `${fact}, ${why}.` },
  ];

  const comparison = await compareCommits(input);
  const tests = new Set(testPaths);
  // Adding tests often takes a change to a manifest or a lock file, so those count only if more was asked for.
  const mayChange = (path: string): boolean => asksOnlyFor(task, "tests") && !isTestCode(path);
  for (const { path } of comparison.changes.filter(({ path }) => !tests.has(path) && !mayChange(path))) {
    if (await changesCode(comparison, path)) return notice(path, "so nothing shows that this change works");
  }
  if (asksOnlyFor(task, "tests") || asksOnlyFor(task, "comments")) return [];
  return notice(
    added[0]?.file ?? testPaths[0] ?? "",
    "and it changes no code, though the task asked for more than tests",
  );
}
