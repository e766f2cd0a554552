import type { Fact } from "./model/events.ts";
import type { RunState } from "./model/state.ts";
import { agentCalls } from "./views.ts";
import { openWork, workId } from "./work.ts";

/** Whether the run still has a use for this fact. Jobs may repeat and results may come late; this makes both harmless. */
export function isExpected(run: RunState | null, { type, data }: Fact): boolean {
  if (!run) return type === "run.requested";
  if (run.outcome) return type === "run.sealed" && !run.seal && data.tree === run.tip.tree;

  const isOpen = (id: string): boolean => openWork(run).some((work) => work.id === id);
  switch (type) {
    case "run.requested":
    case "run.sealed":
      return false;
    case "base.prepared":
      return isOpen(workId.base) && !run.base.prepared;
    case "base.gated":
      return isOpen(workId.base) && data.tree === run.terms.start.tree;
    case "base.observed":
      return isOpen(workId.baseCheck);
    case "agent.described":
      return !Object.hasOwn(run.cards, data.id);
    case "agent.launched":
      return Object.hasOwn(run.cards, data.card) && agentCalls(run).some(awaits(data.work));
    case "plan.answered":
      return run.plannerCalls.some(awaits(data.work));
    case "attempt.finished":
      return run.tasks.some((task) => task.attempts.some(awaits(data.work)));
    case "plan.approved":
      return (
        run.approval.status === "waiting" &&
        !run.halt &&
        data.request === run.terms.request &&
        data.plan === run.plan?.digest
      );
    case "candidate.merged":
    case "candidate.conflicted":
      return isOpen(workId.merge(data.candidate));
    case "candidate.gated":
      return (
        isOpen(workId.gates(data.candidate)) &&
        run.queue.some(({ id, merged }) => id === data.candidate && merged?.tree === data.tree)
      );
    case "candidate.reviewed":
      return isOpen(workId.review(data.candidate));
    case "proof.finished":
      return isOpen(workId.proof(data.task));
    case "budget.reached":
      return !run.budgetReached;
    case "wait.ended":
      return run.waits.some(({ work, over }) => work === data.work && !over);
    case "work.delayed":
      return isOpen(data.work) && run.delays[data.work] !== data.reason;
    case "work.abandoned":
      return isOpen(data.work);
    case "cancel.requested":
      return !run.cancel;
  }
}

/** A stopped agent still reports, so that its cost is known. */
function awaits(work: string): (call: { work: string; report: unknown }) => boolean {
  return (call) => call.work === work && !call.report;
}
