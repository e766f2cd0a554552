// How a run stands, in the terms that people see. GitHub's comments, the dashboard, `status` and `live` all show this
// view and derive nothing themselves, so they cannot disagree. Sentences are plain text with `inline code`.

import type { Problem } from "../../util/errors.ts";
import { compact, unique } from "../../util/lists.ts";
import { listed } from "../../util/text.ts";
import { cardWarnings } from "./card-warnings.ts";
import { unmeteredWarning } from "./describe-event.ts";
import type { Round } from "./model/gate.ts";
import { type RunStatus, runStatuses, type StatusTone, type TaskStatus, taskStatuses } from "./model/outcomes.ts";
import { runKinds } from "./model/run-kinds.ts";
import type { Attempt, RunState, Task } from "./model/state.ts";
import { givenUp } from "./results.ts";
import {
  agentCalls,
  attemptsUsed,
  costUsd,
  hasCommitsToPublish,
  isLive,
  redGates,
  runStatus,
  taskAgent,
  taskStatus,
  unpricedAgents,
} from "./views.ts";
import { describeWaits, stallOf, type Workers } from "./waits.ts";

export interface RunView {
  status: RunStatus;
  /** The status with whatever qualifies it, such as "succeeded, unverified". Show this, and not the bare status. */
  label: string;
  /** What qualifies the status in the label. */
  caveats: string[];
  tone: StatusTone;
  /** Why it did not do all that was asked. */
  reason: string | null;
  /** What the gates say of the result. Null while the run goes on, and when it leaves nothing to verify. */
  verification: "verified" | "unverified" | "red" | null;
  /** Null while the run goes on, and when it leaves nothing to publish. */
  publishing: Publishing | null;
  /** It has not ended, and nothing works on it. */
  isStalled: boolean;
  /** One sentence for each thing that the run is waiting for. */
  waits: string[];
  /** Where the gates, the budget or an adapter can be trusted less than one would expect. */
  notes: string[];
  tasks: TaskView[];
  costUsd: number | null;
}

export type Publishing =
  | { status: "pending" | "published" }
  /** A child run took the work onto a newer head. */
  | { status: "carried"; by: string }
  | { status: "refused"; problem: Problem };

export interface TaskView {
  id: string;
  title: string;
  status: TaskStatus;
  tone: StatusTone;
  /** Why it ended without landing. */
  reason: string | null;
  /** What a task that has not ended is waiting for, or why it is being tried again. */
  note: string | null;
  agent: string | null;
  attemptsUsed: number;
  /** Oldest first. */
  attempts: AttemptView[];
  costUsd: number | null;
  task: Task;
}

/** `failed` is an agent that did not finish. `refused` is one that did, and whose work the rules or the gates turned down. */
const attemptTones = {
  waiting: "quiet",
  running: "busy",
  gating: "busy",
  landed: "good",
  finished: "quiet",
  stopped: "quiet",
  blocked: "bad",
  refused: "bad",
  failed: "bad",
} satisfies Record<string, StatusTone>;

export interface AttemptView {
  /** The id under which its output is stored. */
  work: string;
  /** From 1. */
  number: number;
  agent: string;
  status: keyof typeof attemptTones;
  tone: StatusTone;
  reason: string | null;
  /** The gates on its last candidate. */
  round: Round | null;
  costUsd: number | null;
  attempt: Attempt;
}

/** What a run's log does not hold. */
export interface RunContext extends Workers {
  publishing: Publishing | null;
}

export function viewRun(run: RunState, { publishing, ...workers }: RunContext): RunView {
  const status = runStatus(run);
  const verification = verify(run);
  const stall = stallOf(run, workers);
  const faults = compact([
    stall,
    verification === "unverified" && "unverified",
    verification === "red" && runStatuses[status].succeeded && "gates red",
    publishing?.status === "refused" && "not published",
  ]);
  const isPending = publishing?.status === "pending";
  const caveats = compact([...faults, isPending && "not published yet"]);
  return {
    status,
    label: [statusLabel(run, status), ...caveats].join(", "),
    caveats,
    tone: faults.length > 0 ? "bad" : isPending && runStatuses[status].succeeded ? "busy" : runStatuses[status].tone,
    reason: run.outcome?.reason ?? run.halt?.reason ?? null,
    verification,
    publishing,
    isStalled: stall !== null,
    waits: describeWaits(run, workers),
    notes: [
      ...redBaseNotes(run),
      ...unpricedNotes(run),
      ...unmeteredNotes(run),
      ...cardWarnings(Object.values(run.cards)),
    ],
    tasks: stall ? viewTasks(run).map(stalledTask) : viewTasks(run),
    costUsd: costUsd(agentCalls(run)),
  };
}

function statusLabel({ spec }: RunState, status: RunStatus): string {
  if (spec.traits.reviewsOnly && status === "no-change") return "reviewed";
  return status.replace(/^(awaiting|needs)-/, "$1 ");
}

function verify(run: RunState): RunView["verification"] {
  const hasResult = hasCommitsToPublish(run) || (runKinds[run.spec.command].gatesOnly && !run.cancel);
  if (!run.outcome || !hasResult) return null;
  if (run.tipRound?.setup?.ok === false || redGates(run).length > 0) return "red";
  return run.tipRound?.verdicts.length ? "verified" : "unverified";
}

function redBaseNotes({ spec, base: { round } }: RunState): string[] {
  if (!round || round.setup?.ok === false || runKinds[spec.command].gatesOnly) return [];
  return round.verdicts
    .filter(({ result }) => result !== "passed")
    .map(({ gate, tests }) => {
      const effect = tests
        ? "A task may break no test that passed."
        : "It has no report to compare, so it blocks nothing until a commit turns it green.";
      return `\`${gate}\` was red before any change. ${effect}`;
    });
}

function unpricedNotes(run: RunState): string[] {
  const { budgetUsd, dailyBudgetUsd } = run.spec.policy;
  const unpriced = unpricedAgents(run);
  if (unpriced.length === 0 || (budgetUsd === null && dailyBudgetUsd === null)) return [];
  return [
    `The budget cannot be enforced for ${listed(unpriced)}, whose cost is unknown. The operator can add \`prices\` to \`server.yml\`.`,
  ];
}

/** An agent that has since run unpriced has that note instead. */
function unmeteredNotes(run: RunState): string[] {
  const unpriced = unpricedAgents(run);
  const launched = Object.values(run.cards).flatMap(({ agent, isUnmetered }) => (isUnmetered ? agent : []));
  const unmetered = unique([...(run.spec.unmetered ?? []), ...launched]).filter((agent) => !unpriced.includes(agent));
  return unmetered.length > 0 ? [unmeteredWarning(unmetered)] : [];
}

export function viewTasks(run: RunState): TaskView[] {
  return run.tasks.map((task) => {
    const status = taskStatus(run, task);
    return {
      id: task.outline.id,
      title: task.outline.title,
      status,
      tone: taskStatuses[status].tone,
      reason: task.end?.reason ?? null,
      note: task.end ? null : progressNote(run, task, status),
      agent: taskAgent(task),
      attemptsUsed: attemptsUsed(task),
      attempts: task.attempts.map((attempt, index) => viewAttempt(run, task, attempt, index + 1)),
      costUsd: costUsd(task.attempts),
      task,
    };
  });
}

/** A process that dies writes nothing, so the log still has its work under way. */
function stalledTask(task: TaskView): TaskView {
  const halt = <View extends TaskView | AttemptView>(view: View): View =>
    view.tone === "busy" ? { ...view, status: "waiting", tone: "quiet" } : view;
  return { ...halt(task), attempts: task.attempts.map(halt) };
}

function progressNote(run: RunState, task: Task, status: TaskStatus): string | null {
  const failure = task.attempts.findLast((attempt) => attempt.failure)?.failure ?? task.originFailure;
  if (failure) return `Attempt ${attemptsUsed(task) + 1} of ${run.spec.policy.attempts}. Last time: ${failure.reason}`;
  const awaited = run.tasks.filter((other) => !other.end && task.outline.needs.includes(other.outline.id));
  if (awaited.length > 0) return `Needs ${awaited.map(({ outline }) => `\`${outline.id}\``).join(", ")}.`;
  return status === "waiting" && task.attempts.some(isLive) ? "Queued for a runner." : null;
}

function viewAttempt(run: RunState, task: Task, attempt: Attempt, number: number): AttemptView {
  const status = attemptStatus(run, task, attempt);
  return {
    work: attempt.work,
    number,
    agent: attempt.route.agent,
    status,
    tone: attemptTones[status],
    reason:
      attempt.failure?.reason ?? givenUp(attempt)?.summary ?? (status === "refused" ? task.end?.reason : null) ?? null,
    round: status === "landed" ? (task.landing?.round ?? null) : attempt.round,
    costUsd: costUsd([attempt]),
    attempt,
  };
}

function attemptStatus(run: RunState, task: Task, attempt: Attempt): AttemptView["status"] {
  const { work, report, failure, launch, stopped, accepted } = attempt;
  if (task.landing?.attempt === work) return "landed";
  if (stopped && (!report || report.failure)) return "stopped";
  if (failure) return report && !report.failure ? "refused" : "failed";
  if (!report) return task.end ? "stopped" : launch ? "running" : "waiting";
  if (givenUp(attempt)) return "blocked";
  if (run.queue.some((candidate) => candidate.attempt === work)) return "gating";
  if (task.end?.held) return "refused";
  return accepted ? (task.end ? "stopped" : "gating") : "finished";
}
