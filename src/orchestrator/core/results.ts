// What planners and agents handed back besides a plan or a change.
import type { PlannerMessage, TaskResult } from "./model/outcomes.ts";
import type { Attempt, RunState, Task } from "./model/state.ts";
import { reviewPassed } from "./review.ts";

export function plannerMessage({ plannerCalls }: RunState): PlannerMessage | undefined {
  return plannerCalls.at(-1)?.report?.message;
}

/** The result of an agent that stopped short. Partial work that changed nothing is no different. */
export function givenUp({ report }: Pick<Attempt, "report">): TaskResult | undefined {
  if (!report?.result || report.failure) return undefined;
  const { status } = report.result;
  const hasStopped = status === "blocked" || status === "question" || (status === "partial" && !report.change);
  return hasStopped ? report.result : undefined;
}

/** The planner's question or answer, or else what the blocked tasks' agents said. */
export function runMessage(run: RunState): string | null {
  const blocked = run.tasks.filter(({ end }) => end?.status === "blocked");
  const summaries = blocked.flatMap(({ attempts }) => attempts.flatMap((attempt) => givenUp(attempt)?.summary || []));
  return plannerMessage(run)?.text ?? (summaries.join("\n\n") || null);
}

/** Why a task that landed, or that needed no change, may still not be done. Null when there is no doubt. */
export function shortfall({ outline, attempts, landing, end }: Task): string | null {
  // The next review decides whether a repair was enough.
  if (outline.repairsReview) return null;
  if (end?.unconfirmed) return end.reason ?? "";
  const result = attempts.find(({ work }) => work === landing?.attempt)?.report?.result;
  return result?.status === "partial" ? result.summary || "Its agent did not say what is missing." : null;
}

/** The tasks that keep a run with landed work from succeeding, though none of them failed. */
export function unfinishedTasks(run: RunState): Task[] {
  return run.tasks.filter((task) => shortfall(task) !== null && (task.landing || !reviewPassed(run)));
}

/** What was said by a planner that gave no plan, and by agents that changed nothing. `task` is null for the planner. */
export function lastWords(run: RunState): { task: string | null; text: string }[] {
  const planners = run.plan || plannerMessage(run) ? [] : [{ task: null, calls: run.plannerCalls }];
  const failed = run.tasks.filter(({ end }) => end?.status === "failed");
  return [...planners, ...failed.map(({ outline, attempts }) => ({ task: outline.id, calls: attempts }))].flatMap(
    ({ task, calls }) => {
      const texts = new Set(calls.flatMap(({ report }) => report?.lastWords ?? []));
      return texts.size > 0 ? { task, text: [...texts].slice(-2).join("\n\n") } : [];
    },
  );
}
