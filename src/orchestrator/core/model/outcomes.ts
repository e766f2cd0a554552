// What each status of a task and of a run means. Ask these tables instead of listing statuses by hand.
import * as z from "zod";

/** How a status is shown. */
export type StatusTone = "good" | "bad" | "busy" | "quiet";

/** What a task's agent says of its own work. It can lower a verdict, and never stands in for the gates. */
export const TaskResult = z.object({
  status: z.enum(["done", "partial", "already-done", "blocked", "question"]),
  summary: z.string(),
});
export type TaskResult = z.infer<typeof TaskResult>;

/** What a planner gives in place of a plan. */
export const PlannerMessage = z.object({ kind: z.enum(["question", "answer"]), text: z.string() });
export type PlannerMessage = z.infer<typeof PlannerMessage>;

export const TaskOutcome = z.enum(["landed", "failed", "blocked", "skipped", "no-change", "dropped", "cancelled"]);
export type TaskOutcome = z.infer<typeof TaskOutcome>;
export type TaskStatus = TaskOutcome | "waiting" | "running" | "gating";

interface TaskStatusTraits {
  /** The task has ended. */
  final: boolean;
  /**
   * Nothing is left to do: its dependants may start, and the pull request does not lack it.
   * The rules read `delivered` in `versions.ts` instead.
   */
  delivered: boolean;
  /** Its work is on the branch, or it needed no change. A dropped task is delivered, but has not succeeded. */
  succeeded: boolean;
  /** It ended undone without anyone asking for that, so the result must say why. */
  wentWrong: boolean;
  tone: StatusTone;
}

export const taskStatuses: Record<TaskStatus, TaskStatusTraits> = {
  waiting: { final: false, delivered: false, succeeded: false, wentWrong: false, tone: "quiet" },
  running: { final: false, delivered: false, succeeded: false, wentWrong: false, tone: "busy" },
  gating: { final: false, delivered: false, succeeded: false, wentWrong: false, tone: "busy" },
  landed: { final: true, delivered: true, succeeded: true, wentWrong: false, tone: "good" },
  "no-change": { final: true, delivered: true, succeeded: true, wentWrong: false, tone: "good" },
  dropped: { final: true, delivered: true, succeeded: false, wentWrong: false, tone: "quiet" },
  failed: { final: true, delivered: false, succeeded: false, wentWrong: true, tone: "bad" },
  blocked: { final: true, delivered: false, succeeded: false, wentWrong: true, tone: "bad" },
  skipped: { final: true, delivered: false, succeeded: false, wentWrong: true, tone: "quiet" },
  cancelled: { final: true, delivered: false, succeeded: false, wentWrong: false, tone: "quiet" },
};

export const RunOutcome = z.enum([
  "succeeded",
  "partial",
  "failed",
  "no-change",
  "needs-input",
  "answered",
  "cancelled",
]);
export type RunOutcome = z.infer<typeof RunOutcome>;
export type RunStatus = RunOutcome | "planning" | "awaiting-approval" | "running";

interface RunStatusTraits {
  /** The run has ended. */
  final: boolean;
  /** It did all that was asked. The command line exits with 0. */
  succeeded: boolean;
  /** It ended with work undone without anyone asking for that. The GitHub Action fails. */
  wentWrong: boolean;
  /** Its work is thrown away: nothing is pushed, and later runs do not build on it. */
  discarded: boolean;
  tone: StatusTone;
}

export const runStatuses: Record<RunStatus, RunStatusTraits> = {
  planning: { final: false, succeeded: false, wentWrong: false, discarded: false, tone: "busy" },
  "awaiting-approval": { final: false, succeeded: false, wentWrong: false, discarded: false, tone: "busy" },
  running: { final: false, succeeded: false, wentWrong: false, discarded: false, tone: "busy" },
  succeeded: { final: true, succeeded: true, wentWrong: false, discarded: false, tone: "good" },
  "no-change": { final: true, succeeded: true, wentWrong: false, discarded: false, tone: "good" },
  answered: { final: true, succeeded: true, wentWrong: false, discarded: false, tone: "good" },
  "needs-input": { final: true, succeeded: false, wentWrong: true, discarded: false, tone: "bad" },
  partial: { final: true, succeeded: false, wentWrong: true, discarded: false, tone: "bad" },
  failed: { final: true, succeeded: false, wentWrong: true, discarded: false, tone: "bad" },
  cancelled: { final: true, succeeded: false, wentWrong: false, discarded: true, tone: "quiet" },
};

/** For a status that arrives as text, such as a column of the store. */
export function isRunStatus(status: string): status is RunStatus {
  return Object.hasOwn(runStatuses, status);
}
