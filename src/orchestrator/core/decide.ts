import { evolve } from "./evolve.ts";
import { isExpected } from "./expected.ts";
import type { Decision, Fact, RunEvent } from "./model/events.ts";
import type { RunState } from "./model/state.ts";
import { settleApproval } from "./rules/approval.ts";
import { judgeAttempt } from "./rules/attempts.ts";
import { endRun, followBase, startProof } from "./rules/ending.ts";
import { haltRun, stopAgent } from "./rules/halting.ts";
import { joinQueue, settleCandidate, startGates, withdrawCandidate } from "./rules/merge-queue.ts";
import { makePlan } from "./rules/planning.ts";
import { endTask, startAttempt } from "./rules/scheduling.ts";

/**
 * Recorded in each run. Once released, a change that would decide a recorded run differently needs a new version, and
 * the old behaviour stays behind a test of `terms.rules`, so that every log keeps replaying.
 */
export const rulesVersion: number = 1;

/** A rule says what must happen next, or nothing. Once that has happened, it must not say so again. */
type Rule = (run: RunState) => Decision | undefined;

/** The first rule with something to say wins, and then all are asked again. */
const rules: Rule[] = [
  haltRun,
  stopAgent,
  makePlan,
  settleApproval,
  judgeAttempt,
  withdrawCandidate,
  settleCandidate,
  endTask,
  joinQueue,
  startGates,
  startAttempt,
  startProof,
  followBase,
  endRun,
];

/** The fact and the decisions that follow from it; nothing for a fact that is late or repeated. */
export function decide(run: string, before: RunState | null, fact: Fact, at: string): RunEvent[] {
  if (!isExpected(before, fact)) return [];
  const events: RunEvent[] = [{ ...fact, at }];
  let state = evolve(run, before, { ...fact, at });
  for (let decision = nextDecision(state); decision; decision = nextDecision(state)) {
    events.push({ ...decision, at });
    state = evolve(run, state, { ...decision, at });
  }
  return events;
}

function nextDecision(run: RunState): Decision | undefined {
  if (run.outcome) return undefined;
  for (const rule of rules) {
    const decision = rule(run);
    if (decision) return decision;
  }
  return undefined;
}
