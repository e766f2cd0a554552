import { listed } from "../../../util/text.ts";
import type { Review, Round, Verdict } from "../model/gate.ts";
import type { TaskOutline } from "../model/plan.ts";
import type { Policy } from "../model/policy.ts";
import type { Failure } from "../model/values.ts";

/** Why a tree is worse than its parent, as far as the verdicts alone can tell. */
export function gateFailure(policy: Policy, task: TaskOutline, round: Round, parent: Round): Failure | undefined {
  if (policy.setup && !round.setup?.ok) {
    return { kind: "work", reason: "Set-up failed with this change.", ...evidence(round, round.verdicts[0]) };
  }
  const signalled = signalledGates(task);
  const blocking = policy.gates.filter(({ name }) => {
    const [now, before] = [verdictOf(round, name), verdictOf(parent, name)];
    if (!now || !before) return true;
    const lostItsReport = (before.tests?.passed ?? 0) > 0 && !now.tests;
    return now.result !== "passed" && (before.result === "passed" || lostItsReport || signalled.includes(name));
  });
  if (!blocking[0]) return undefined;
  const names = blocking.map(({ name }) => name);
  const reason = `The ${names.length === 1 ? "gate" : "gates"} ${listed(names)} failed.`;
  return { kind: "work", reason, ...evidence(round, verdictOf(round, blocking[0].name)) };
}

/** Why a tree is worse than its parent, test by test. */
export function reviewFailure({ broken, weakened }: Review, round: Round): Failure | undefined {
  if (broken[0]) {
    const reason = `It broke tests that passed before: ${listed(broken.map(({ test }) => test))}.`;
    return { kind: "work", reason, ...evidence(round, verdictOf(round, broken[0].gate)) };
  }
  return weakened.length > 0 ? { kind: "work", reason: weakened.join(" ") } : undefined;
}

export function signalledGates({ signals = [] }: TaskOutline): string[] {
  return signals.flatMap((signal) => ("gate" in signal ? [signal.gate] : []));
}

function verdictOf(round: Round, gate: string): Verdict | undefined {
  return round.verdicts.find((verdict) => verdict.gate === gate);
}

/** A gate that printed nothing has failed in the same way only if it was given the same tree. */
function evidence(round: Round, verdict: Verdict | undefined): Pick<Failure, "evidence" | "fingerprint"> {
  const output = verdict?.output ?? round.setup?.output;
  return { ...(output && { evidence: output }), fingerprint: verdict?.fingerprint ?? round.tree };
}
