import { formatUsd } from "../../../util/text.ts";
import type { DataOf, Decision } from "../model/events.ts";
import type { AgentCall, RunState } from "../model/state.ts";
import { agentCalls, costUsd, isLive } from "../views.ts";
import { isCutShort, workId } from "../work.ts";

export function haltRun(run: RunState): Decision | undefined {
  const halt = reasonToHalt(run);
  const isNews = halt && (!run.halt || (halt.status !== run.halt.status && (run.cancel || !isCutShort(run))));
  return isNews ? { type: "run.halted", data: halt } : undefined;
}

export function stopAgent(run: RunState): Decision | undefined {
  const stop = (call: AgentCall, reason: string): Decision => ({
    type: "agent.stopped",
    data: { work: call.work, reason },
  });
  const halted =
    run.halt && agentCalls(run).find((call) => isLive(call) && (isCutShort(run) || mayOverspend(run, call)));
  if (halted && run.halt) return stop(halted, run.halt.reason);

  const outrun = run.tasks.flatMap((task) => (task.end ? task.attempts : [])).find(isLive);
  return outrun && stop(outrun, "Its task has ended.");
}

/** A follow-up that repairs or undoes may start from a head whose set-up is broken. */
export function isSetUp({ base, terms }: RunState): boolean {
  const setup = base.prepared?.setup ?? base.round?.setup;
  return !terms.policy.setup || (setup ? setup.ok || ["fix", "auto-fix", "drop"].includes(terms.command) : false);
}

function reasonToHalt(run: RunState): DataOf<"run.halted"> | undefined {
  if (run.cancel) return { status: "cancelled", reason: run.cancel.reason };
  if ((run.base.prepared || run.base.round) && !isSetUp(run)) {
    return {
      status: "failed",
      reason: "Set-up failed before any change was made. Fix it, or set `setup` in the settings.",
    };
  }
  const abandoned = run.abandoned[workId.base];
  if (abandoned !== undefined)
    return { status: "failed", reason: `The gates could not be run on the base. ${abandoned}` };

  const budget = spentBudget(run);
  if (budget) return { status: "skipped", reason: budget };
  if (run.approval.status === "waiting" && run.waits.some(({ work, over }) => work === workId.approval && over)) {
    return { status: "skipped", reason: "The wait for approval expired after 24 hours." };
  }
  return undefined;
}

function spentBudget(run: RunState): string | undefined {
  const { budgetUsd, dailyBudgetUsd } = run.terms.policy;
  if (run.budgetReached?.limit === "day") return `The operator's daily budget of ${formatUsd(dailyBudgetUsd)} ran out.`;
  const isSpent = run.budgetReached || (budgetUsd !== null && (costUsd(agentCalls(run)) ?? 0) >= budgetUsd);
  return isSpent ? `The run's budget of ${formatUsd(budgetUsd)} ran out.` : undefined;
}

/** An agent whose spend shows only at its end is left to finish: stopping it would lose the work and the figure. */
function mayOverspend(run: RunState, { launch }: AgentCall): boolean {
  return !launch || run.cards[launch.card]?.reach.credentials === "gateway";
}
