import { listed } from "../../../util/text.ts";
import type { Round, TestIntegrity, Verdict } from "../model/gate.ts";
import type { TaskOutline } from "../model/plan.ts";
import type { Diagnosis, RunState } from "../model/state.ts";
import type { Failure } from "../model/values.ts";
import { diagnose } from "./failures.ts";

/** Why a tree is worse than its parent, as far as the verdicts alone can tell. */
export function checkGates(run: RunState, task: TaskOutline, round: Round, parent: Round): Diagnosis | undefined {
  const { policy } = run.spec;
  if (policy.setup && !round.setup?.ok) {
    const reason = "Set-up failed with this change.";
    return diagnose(run, { code: "setup-failed", reason, ...evidence(round, round.verdicts[0]) });
  }
  const signalled = signalledGates(task);
  const blocking = policy.gates.filter(({ name }) => {
    const [now, before] = [findVerdict(round, name), findVerdict(parent, name)];
    if (!now || !before) return true;
    const lostItsReport = (before.tests?.passed ?? 0) > 0 && !now.tests;
    return now.result !== "passed" && (before.result === "passed" || lostItsReport || signalled.includes(name));
  });
  if (!blocking[0]) return undefined;
  const names = blocking.map(({ name }) => name);
  const reason = `The ${names.length === 1 ? "gate" : "gates"} ${listed(names)} failed.`;
  return diagnose(run, {
    code: "gates-failed",
    names,
    reason,
    ...evidence(round, findVerdict(round, blocking[0].name)),
  });
}

/** Why a tree is worse than its parent, test by test. */
export function checkIntegrity(
  run: RunState,
  { broken, weakened }: TestIntegrity,
  round: Round,
): Diagnosis | undefined {
  if (broken[0]) {
    const names = broken.map(({ test }) => test);
    const reason = `It broke tests that passed before: ${listed(names)}.`;
    return diagnose(run, {
      code: "tests-broken",
      names,
      reason,
      ...evidence(round, findVerdict(round, broken[0].gate)),
    });
  }
  if (weakened.length === 0) return undefined;
  return diagnose(run, { code: "tests-weakened", details: weakened, reason: weakened.join(" ") });
}

export function signalledGates({ signals = [] }: TaskOutline): string[] {
  return signals.flatMap((signal) => ("gate" in signal ? [signal.gate] : []));
}

function findVerdict(round: Round, gate: string): Verdict | undefined {
  return round.verdicts.find((verdict) => verdict.gate === gate);
}

/** A gate that printed nothing has failed in the same way only if it was given the same tree. */
function evidence(round: Round, verdict: Verdict | undefined): Pick<Failure, "evidence" | "fingerprint"> {
  const output = verdict?.output ?? round.setup?.output;
  return { ...(output && { evidence: output }), fingerprint: verdict?.fingerprint ?? round.tree };
}
