import type { DataOf, Decision } from "../model/events.ts";
import type { RunState, Task } from "../model/state.ts";
import { mayOverlap } from "../ownership.ts";
import { racers, taskRoutes } from "../routing.ts";
import { isLive } from "../views.ts";
import { isCutShort, workId } from "../work.ts";
import { mayStartTasks } from "./approval.ts";
import { awaitsJudgement } from "./attempts.ts";
import { isSetUp } from "./halting.ts";
import { type NextTry, nextTry } from "./retries.ts";

type Ending = Omit<DataOf<"task.ended">, "task">;

/** Ends a task that can go no further. One that fails takes its dependants with it, and no one else. */
export function endTask(run: RunState): Decision | undefined {
  for (const task of run.tasks) {
    const ending = !task.end && endingOf(run, task);
    if (ending) return { type: "task.ended", data: { task: task.outline.id, ...ending } };
  }
  return undefined;
}

export function startAttempt(run: RunState): Decision | undefined {
  const running = run.tasks.flatMap(({ attempts }) => attempts).filter(isLive).length;
  if (run.halt || running >= run.terms.policy.parallel) return undefined;

  const begun = run.tasks.filter(({ end, attempts }) => !end && attempts.length > 0);
  for (const [task, chain] of byLongestChain(run)) {
    const { outline, attempts } = task;
    const step = isReady(run, task) ? nextStep(run, task) : undefined;
    if (step?.next === "wait") {
      const { until, reason } = step;
      return {
        type: "wait.started",
        data: { work: workId.wait(run.waits.length + 1), task: outline.id, until, reason },
      };
    }
    if (step?.next !== "start") continue;
    if (attempts.length === 0 && begun.some((other) => mayOverlap(outline, other.outline))) continue;
    const work = workId.attempt(outline.id, attempts.length + 1);
    const reason = attempts.length > 0 ? step.reason : `It is ready, and heads the longest remaining chain (${chain}).`;
    return {
      type: "attempt.started",
      data: { work, task: outline.id, from: run.tip.commit, route: step.route, reason },
    };
  }
  return undefined;
}

export function isReady(run: RunState, task: Task): boolean {
  return mayStartTasks(run) && isSetUp(run) && needsOf(run, task).every(({ end }) => end && isDelivered(end.status));
}

export function isDelivered(status: string | undefined): boolean {
  return status === "landed" || status === "no-change" || status === "dropped";
}

/** Whether the task comes with its change, which has not yet had its turn in the merge queue. */
export function hasReadyMadeChange({ outline: { origin }, originFailure }: Task): boolean {
  return (origin?.kind === "base" || origin?.kind === "carry" || origin?.kind === "drop") && !originFailure;
}

function endingOf(run: RunState, task: Task): Ending | undefined {
  const { origin } = task.outline;
  if (run.halt && isCutShort(run)) {
    return { status: run.halt.status === "cancelled" ? "cancelled" : "skipped", reason: run.halt.reason };
  }
  const lost = needsOf(run, task).find(({ end }) => end && !isDelivered(end.status));
  if (lost) return { status: "skipped", reason: `It needs \`${lost.outline.id}\`, which did not land.` };
  const abandoned = workOf(run, task).find((work) => Object.hasOwn(run.abandoned, work));
  if (abandoned) return { status: "failed", reason: `The runner could not do its work. ${run.abandoned[abandoned]}` };

  const hasNothingToUndo = origin?.kind === "drop" && !origin.undo;
  if (hasNothingToUndo && needsOf(run, task).every(({ end }) => end)) return { status: "dropped", reason: null };
  const hasOneTry = origin?.kind === "drop" || origin?.kind === "base" || origin?.kind === "apply";
  const failure = task.originFailure ?? task.attempts[0]?.failure;
  if (hasOneTry && failure) return { status: "failed", reason: failure.reason };

  const step = nextStep(run, task);
  if (step?.next === "stop") return { status: step.status, reason: step.reason };
  return run.halt && step && !task.attempts.some(isLive) ? { status: "skipped", reason: run.halt.reason } : undefined;
}

/** What the task would do with a free slot; nothing while it is busy. */
function nextStep(run: RunState, task: Task): NextTry | undefined {
  const { outline, attempts } = task;
  const { routing, attempts: allowance } = run.terms.policy;
  const isWaiting = run.waits.some((wait) => wait.task === outline.id && !wait.over);
  const hasAnswer = attempts.some((attempt) => awaitsJudgement(attempt) || (attempt.accepted && !attempt.failure));
  if (isWaiting || hasAnswer || hasReadyMadeChange(task)) return undefined;

  const routes = taskRoutes(routing, outline);
  const racer = attempts.length < racers(routing, outline).length && routes[attempts.length];
  if (racer) return { next: "start", route: racer, reason: "It races the other agents." };
  return attempts.some(isLive) ? undefined : nextTry(routes, attempts, allowance, run.now);
}

/** A need that is not in this run landed in an earlier one. */
function needsOf(run: RunState, { outline }: Task): Task[] {
  return outline.needs.length === 0 ? [] : run.tasks.filter((other) => outline.needs.includes(other.outline.id));
}

function workOf(run: RunState, { outline, attempts }: Task): string[] {
  const candidates = run.queue.filter(({ task }) => task === outline.id);
  return [
    ...attempts.map(({ work }) => work),
    ...candidates.flatMap(({ id }) => [workId.merge(id), workId.gates(id), workId.review(id)]),
  ];
}

/** The unfinished tasks, each with the length of the chain that it heads. The sort is stable, so plan order breaks ties. */
function byLongestChain(run: RunState): [Task, number][] {
  const open = run.tasks.filter(({ end }) => !end);
  const lengths = new Map<Task, number>();
  const chain = (task: Task): number => {
    const dependants = (): Task[] => open.filter(({ outline }) => outline.needs.includes(task.outline.id));
    const length = lengths.get(task) ?? 1 + Math.max(0, ...dependants().map(chain));
    lengths.set(task, length);
    return length;
  };
  return open.map((task): [Task, number] => [task, chain(task)]).sort(([, a], [, b]) => b - a);
}
