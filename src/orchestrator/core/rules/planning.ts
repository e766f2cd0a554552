import type { Decision } from "../model/events.ts";
import type { RunState } from "../model/state.ts";
import { plannerRoutes } from "../routing.ts";
import { rulesFor } from "../versions.ts";
import { agentCalls, costUsd, isLive, isPlanOnly } from "../views.ts";
import { workId } from "../work.ts";
import { isSetUp } from "./halting.ts";
import { nextTry } from "./retries.ts";

export function makePlan(run: RunState): Decision | undefined {
  if (run.plan) return undefined;
  const last = run.plannerCalls.at(-1);
  const plan = run.spec.plan ?? last?.report?.plan;
  if (plan && isPlanOnly(run)) {
    const reason = "Only the plan was asked for.";
    return { type: "run.ended", data: { status: "no-change", reason, costUsd: costUsd(agentCalls(run)) } };
  }
  if (plan) return { type: "plan.accepted", data: { digest: plan.digest } };
  if (run.halt) return undefined;

  const abandoned = last && run.abandoned[last.work];
  if (abandoned !== undefined)
    return { type: "run.halted", data: { status: "failed", reason: `The planner could not run. ${abandoned}` } };
  const isBusy = (last && isLive(last)) || run.waits.some(({ over }) => !over);
  return isBusy || !(isPlanOnly(run) || isSetUp(run)) ? undefined : callPlanner(run);
}

function callPlanner(run: RunState): Decision {
  const step = nextTry(run, plannerRoutes(run.spec.policy.routing), run.plannerCalls, rulesFor(run).plannerAttempts);
  const { reason } = step;
  switch (step.next) {
    case "start":
      return {
        type: "plan.started",
        data: { work: workId.plan(run.plannerCalls.length + 1), route: step.route, reason },
      };
    case "wait":
      return {
        type: "wait.started",
        data: { work: workId.wait(run.waits.length + 1), task: null, until: step.until, reason },
      };
    case "stop":
      return { type: "run.halted", data: { status: "failed", reason: `No plan could be made. ${reason}` } };
  }
}
