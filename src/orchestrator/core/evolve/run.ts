import type { EventType } from "../model/events.ts";
import type { RunSpec } from "../model/request.ts";
import type { RunState } from "../model/state.ts";
import { latest } from "../time.ts";
import { workId } from "../work.ts";
import { type Changes, endWaits, newTask, withTask } from "./changes.ts";

export function initialState(id: string, terms: RunSpec, at: string): RunState {
  return {
    id,
    terms,
    startedAt: at,
    now: at,
    base: { prepared: null, round: null },
    plannerCalls: [],
    plan: null,
    approval: terms.approvedBy ? { status: "approved", by: terms.approvedBy } : { status: "undecided" },
    tasks: [],
    queue: [],
    candidatesMade: 0,
    tip: terms.start,
    tipRound: null,
    bundles: terms.bundles,
    cards: {},
    waits: [],
    delays: {},
    baseCheck: "unasked",
    baseTip: null,
    budgetReached: null,
    cancel: null,
    abandoned: {},
    halt: null,
    outcome: null,
    seal: null,
  };
}

export const runChanges = {
  "base.prepared": (run, prepared) => ({ base: { ...run.base, prepared } }),
  "base.gated": (run, round) => ({ base: { ...run.base, round }, tipRound: round }),
  "base.check-started": () => ({ baseCheck: "asked" }),
  "base.observed": (_, { commit }) => ({ baseCheck: "answered", baseTip: commit }),

  "plan.accepted": (run) => {
    const plan = run.terms.plan ?? run.plannerCalls.at(-1)?.report?.plan ?? null;
    return { plan, tasks: plan?.tasks.map(newTask) ?? [] };
  },
  "approval.requested": (_, { reasons }) => ({ approval: { status: "waiting", reasons } }),
  "approval.waived": () => ({ approval: { status: "waived" } }),
  "plan.approved": (run, { by }) => ({
    approval: { status: "approved", by },
    waits: endWaits(run, ({ work }) => work === workId.approval),
  }),

  "task.added": (run, outline) => ({ tasks: [...run.tasks, newTask(outline)] }),
  "task.ended": (run, { task, status, reason, held = false }) => ({
    tasks: withTask(run, task, () => ({ end: { status, reason, held } })),
    waits: endWaits(run, (wait) => wait.task === task),
  }),

  "wait.started": (run, wait) => ({ waits: [...run.waits, { ...wait, over: false }] }),
  "wait.ended": (run, { work }) => {
    // A timer may fire a moment early, or on a machine whose clock is ahead.
    const until = run.waits.find((wait) => wait.work === work)?.until ?? run.now;
    return { waits: endWaits(run, (wait) => wait.work === work), now: latest(until, run.now) };
  },
  "work.delayed": (run, { work, reason }) => ({ delays: { ...run.delays, [work]: reason } }),
  "work.abandoned": (run, { work, reason }) => ({ abandoned: { ...run.abandoned, [work]: reason } }),

  "budget.reached": (_, budgetReached) => ({ budgetReached }),
  "cancel.requested": (_, cancel) => ({ cancel }),
  "run.halted": (run, halt) => ({ halt, waits: endWaits(run, ({ work }) => work !== workId.stopping) }),
  "run.ended": (run, { status, reason }) => ({
    outcome: { status, reason, at: run.now },
    waits: endWaits(run, () => true),
  }),
  "run.sealed": (_, seal) => ({ seal }),
} satisfies Partial<Changes<EventType>>;
