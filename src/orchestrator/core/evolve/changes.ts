import type { DataOf, EventType } from "../model/events.ts";
import type { TaskOutline } from "../model/plan.ts";
import type { Attempt, RunState, Task, Wait } from "../model/state.ts";

/** For each type of event, the parts of the state that it replaces. */
export type Changes<Type extends EventType> = { [T in Type]: (run: RunState, data: DataOf<T>) => Partial<RunState> };

export function newTask(outline: TaskOutline): Task {
  return { outline, attempts: [], originFailure: null, landing: null, end: null };
}

export function withTask(run: RunState, id: string, change: (task: Task) => Partial<Task>): Task[] {
  return run.tasks.map((task) => (task.outline.id === id ? { ...task, ...change(task) } : task));
}

export function withAttempt(run: RunState, work: string | null, change: Partial<Attempt>): Task[] {
  return run.tasks.map((task) =>
    task.attempts.some((attempt) => attempt.work === work)
      ? { ...task, attempts: withCall(task.attempts, work, change) }
      : task,
  );
}

export function withCall<Call extends { work: string }>(
  calls: Call[],
  work: string | null,
  change: Partial<NoInfer<Call>>,
): Call[] {
  return calls.map((call) => (call.work === work ? { ...call, ...change } : call));
}

export function endWaits(run: RunState, matches: (wait: Wait) => boolean): Wait[] {
  return run.waits.map((wait) => (matches(wait) ? { ...wait, over: true } : wait));
}
