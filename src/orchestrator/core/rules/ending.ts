import { listed, plural } from "../../../util/text.ts";
import type { Decision } from "../model/events.ts";
import { type RunOutcome, runStatuses } from "../model/outcomes.ts";
import { baseMergeTask } from "../model/plan.ts";
import type { Landing, RunState, Task } from "../model/state.ts";
import { unfinishedTasks } from "../results.ts";
import { countObjections, currentReview, needsReview, reviewPassed } from "../review.ts";
import { openOwnInstructions } from "../steering.ts";
import { later } from "../time.ts";
import { rulesFor } from "../versions.ts";
import { agentCalls, baseMerge, costUsd, redGates, requestedTasks } from "../views.ts";
import { isAborted, openWork, workId } from "../work.ts";
import { isDelivered } from "./scheduling.ts";

/** Runs new tests on old code, and old tests on new, for the reviewer. It starts after the landing, so dependants do not wait. */
export function startProof(run: RunState): Decision | undefined {
  const { provesEditedTests } = rulesFor(run);
  const isDue = ({ attempt, integrity, evidence }: Landing): boolean =>
    attempt !== null && !evidence && (integrity.addsTests || (provesEditedTests && integrity.editsTests === true));
  const task = run.tasks.find(({ landing }) => landing && isDue(landing));
  return task && !isAborted(run) ? { type: "proof.started", data: { task: task.outline.id } } : undefined;
}

/** If the base moved during an issue's first run, its new tip is merged and gated, once. */
export function followBase(run: RunState): Decision | undefined {
  const { forge, pull, base, start } = run.spec;
  const follows = forge === "github" && pull === null && base.branch !== null && start.commit === base.commit;
  const isDue = run.tasks.every(({ end }) => end) && run.tasks.some(({ landing }) => landing);
  if (!follows || !isDue || isAborted(run) || baseMerge(run)) return undefined;
  if (run.baseCheck === "unasked") return { type: "base.check-started", data: {} };
  if (!run.baseTip || run.baseTip === base.commit) return undefined;
  return { type: "task.added", data: baseMergeTask(run.baseTip) };
}

export function endRun(run: RunState): Decision | undefined {
  const isOver = (run.plan || run.halt) && run.tasks.every(({ end }) => end);
  if (!isOver || openWork(run).some(({ id }) => id !== workId.stopping)) return undefined;

  const grace = run.waits.find(({ work }) => work === workId.stopping);
  if (agentCalls(run).some(({ launch, report }) => launch && !report) && !grace?.over) {
    const wait = {
      work: workId.stopping,
      task: null,
      until: later(run.now, rulesFor(run).stopGraceMs),
      reason: "Agents are stopping.",
    };
    return grace ? undefined : { type: "wait.started", data: wait };
  }
  const status = runOutcome(run);
  return {
    type: "run.ended",
    data: { status, reason: explainOutcome(run, status), costUsd: costUsd(agentCalls(run)) },
  };
}

function runOutcome(run: RunState): RunOutcome {
  if (run.cancel) return "cancelled";
  if (!run.plan || isAborted(run)) return "failed";
  if (run.spec.traits.reviewsOnly) return currentReview(run) ? "no-change" : "failed";
  if (needsReview(run) && !reviewPassed(run)) return "partial";
  const statuses = plannedTasks(run).map(({ end }) => end?.status);
  const hasLanded = run.tasks.some(({ landing, end }) => landing || end?.status === "dropped");
  if (!hasLanded && statuses.includes("blocked")) return "needs-input";
  if (!hasLanded) return statuses.every((status) => status === "no-change") && !baseMerge(run) ? "no-change" : "failed";
  if (unfinishedTasks(run).length > 0 || openOwnInstructions(run).length > 0) return "partial";
  const merge = baseMerge(run)?.end?.status ?? "landed";
  return [...statuses, merge].every((status) => isDelivered(run, status)) && redGates(run).length === 0
    ? "succeeded"
    : "partial";
}

/** Whether a repair was enough, or needed at all, is for the review to say. */
function plannedTasks(run: RunState): Task[] {
  return requestedTasks(run).filter(({ outline }) => !outline.repairsReview);
}

function explainOutcome(run: RunState, status: RunOutcome): string | null {
  if (runStatuses[status].succeeded) return null;
  if (run.halt) return run.reviewFailure === null ? run.halt.reason : `${run.halt.reason} There is no review.`;
  const merge = baseMerge(run)?.end;
  const missing = requestedTasks(run).filter(({ end }) => !isDelivered(run, end?.status));
  const objections = countObjections(currentReview(run));
  const unfinished = unfinishedTasks(run).map(({ outline }) => outline.id);
  const open = openOwnInstructions(run).length;
  const red = redGates(run).map(({ gate }) => gate);
  return [
    missing.length > 0 && `${listed(missing.map(({ outline }) => outline.id))} did not land.`,
    unfinished.length > 0 && `${listed(unfinished)} may be unfinished.`,
    merge?.reason && `The base branch moved, and could not be merged. ${merge.reason}`,
    red.length > 0 && `Still red: ${listed(red)}.`,
    open > 0 && `Still open: ${plural(open, "instruction")}.`,
    objections && `The review did not pass: ${objections}.`,
    run.reviewFailure !== null && `There is no usable review. ${run.reviewFailure}`,
  ]
    .filter(Boolean)
    .join(" ");
}
