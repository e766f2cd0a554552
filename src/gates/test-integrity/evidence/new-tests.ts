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
import { type GateResult, type ProvenChange, resultOf } from "./results.ts";

interface NewTestTrial extends ProvenChange {
  trial: GateResult[];
  task: TaskIntent;
  /** From `judgeOldTests`. These fail on the old code because they were rewritten, which proves nothing. */
  bent: string[];
  testPaths: string[];
}

export async function judgeNewTests(input: NewTestTrial): Promise<{ proof: Proof; notices: Notice[] }> {
  const gates = input.gates.map(({ name }) => judgeGate(input, name));
  const found = new Set(gates.map(({ proof }) => proof));
  if (found.has("failed-before")) return { proof: "failed-before", notices: [] };
  if (found.has("unknown")) return { proof: "unknown", notices: [] };
  const added = gates.flatMap((gate) => gate.added);
  return { proof: "passed-before", notices: gates.some(({ fixes }) => fixes) ? [] : await unproven(input, added) };
}

interface GateProof {
  proof: Proof;
  added: TestResult[];
  /** What was red on the parent is green now, which speaks for the change as a new test would. */
  fixes: boolean;
}

function judgeGate(input: NewTestTrial, gate: string): GateProof {
  // It runs none of the changed files.
  if (!input.trial.some((result) => result.gate === gate)) return { proof: "passed-before", added: [], fixes: false };
  const [before, after, trial] = [
    resultOf(input.before, gate),
    resultOf(input.after, gate),
    resultOf(input.trial, gate),
  ];
  const bent = new Set(input.bent);
  const turnedRed = trial.result === "failed" && before.result === "passed";
  if (after.tests.length === 0) {
    const proof =
      trial.result === "passed" ? "passed-before" : turnedRed && !bent.has(gate) ? "failed-before" : "unknown";
    return { proof, added: [], fixes: false };
  }

  const passing = withStatus(after.tests, "passed").filter((test) => !bent.has(testKey(test)));
  const passingKeys = new Set(passing.map(testKey));
  const nowPass = (tests: TestResult[]): boolean =>
    without(withStatus(tests, "failed"), withStatus(after.tests, "failed")).some((test) =>
      passingKeys.has(testKey(test)),
    );
  const added = without(passing, [...withStatus(before.tests, "passed"), ...withStatus(before.tests, "failed")]);
  const result = { added, fixes: nowPass(before.tests) };
  if (nowPass(trial.tests)) return { ...result, proof: "failed-before" };
  const notPassed = without(added, withStatus(trial.tests, "passed"));
  if (notPassed.length === 0 && trial.tests.length > 0) return { ...result, proof: "passed-before" };

  // A test of something new cannot even be built or loaded without it.
  const stoppedEarly = without(withStatus(trial.tests, "failed"), withStatus(before.tests, "failed")).length > 0;
  return { ...result, proof: notPassed.length > 0 && (turnedRed || stoppedEarly) ? "failed-before" : "unknown" };
}

async function unproven(input: NewTestTrial, added: TestResult[]): Promise<Notice[]> {
  const { task, testPaths } = input;
  const names = added.length > 0 ? `, ${listed(added.map(shortName), 3)},` : "";
  const notice = (path: string, why: string): Notice[] => [
    { kind: "unproven-change", path, detail: `Its new tests${names} pass on the old code too, ${why}.` },
  ];

  const comparison = await compareCommits(input);
  const tests = new Set(testPaths);
  // Adding tests often takes a change to a manifest or a lock file, so those count only if more was asked for.
  const mayChange = (path: string): boolean => asksOnlyFor(task, "tests") && !isTestCode(path);
  for (const { path } of comparison.changes.filter(({ path }) => !tests.has(path) && !mayChange(path))) {
    if (await changesCode(comparison, path)) return notice(path, "so they do not show that this change works");
  }
  if (asksOnlyFor(task, "tests") || asksOnlyFor(task, "comments")) return [];
  return notice(
    added[0]?.file ?? testPaths[0] ?? "",
    "and it changes no code, though the task asked for more than tests",
  );
}
