import type { EventType } from "../model/events.ts";
import type { Route } from "../model/policy.ts";
import type { AgentCall, RunState } from "../model/state.ts";
import { type Changes, withAttempt, withCall, withTask } from "./changes.ts";

export const agentChanges = {
  "agent.described": (run, { id, card }) => ({ cards: { ...run.cards, [id]: card } }),
  "agent.launched": (run, { work, card, lostUsd }) => eitherCall(run, work, { launch: { at: run.now, card, lostUsd } }),
  "agent.stopped": (run, { work }) => eitherCall(run, work, { stopped: true }),

  "plan.started": (run, { work, route }) => ({ plannerCalls: [...run.plannerCalls, newCall(run, work, route)] }),
  "plan.answered": (run, report) => ({
    plannerCalls: withCall(run.plannerCalls, report.work, { report, finishedAt: run.now, failure: report.failure }),
  }),

  "attempt.started": (run, { work, task, from, route }) => ({
    tasks: withTask(run, task, ({ attempts }) => ({
      attempts: [...attempts, { ...newCall(run, work, route), from, accepted: false, widened: [], round: null }],
    })),
  }),
  "attempt.finished": (run, report) => ({
    tasks: withAttempt(run, report.work, { report, finishedAt: run.now }),
    bundles: report.change ? [...run.bundles, report.change.bundle] : run.bundles,
  }),
  "attempt.accepted": (run, { work, widened }) => ({ tasks: withAttempt(run, work, { accepted: true, widened }) }),
  "attempt.failed": (run, { work, failure }) => ({ tasks: withAttempt(run, work, { failure }) }),
} satisfies Partial<Changes<EventType>>;

function newCall(run: RunState, work: string, route: Route): AgentCall<never> {
  return {
    work,
    route,
    startedAt: run.now,
    launch: null,
    stopped: false,
    report: null,
    finishedAt: null,
    failure: null,
  };
}

function eitherCall(run: RunState, work: string, change: Partial<AgentCall<never>>): Partial<RunState> {
  return { plannerCalls: withCall(run.plannerCalls, work, change), tasks: withAttempt(run, work, change) };
}
