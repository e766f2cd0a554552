import type { Decision } from "../model/events.ts";
import type { PlannerMessage } from "../model/outcomes.ts";
import type { RunState } from "../model/state.ts";
import { plannerMessage } from "../results.ts";
import { plannerRoutes } from "../routing.ts";
import { rulesFor } from "../versions.ts";
import { agentCalls, costUsd, isLive, isPlanOnly } from "../views.ts";
import { isAborted, workId } from "../work.ts";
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
  const message = plannerMessage(run);
  if (message && !isAborted(run)) return endWithMessage(run, message);
  if (run.halt) return undefined;

  const abandoned = last && run.abandoned[last.work];
  if (abandoned !== undefined)
    return { type: "run.halted", data: { status: "failed", reason: `The planner could not run. ${abandoned}` } };
  const isBusy = (last && isLive(last)) || run.waits.some(({ over }) => !over);
  return isBusy || !(isPlanOnly(run) || isSetUp(run)) ? undefined : callPlanner(run);
}

/** It does not wait for the base's gates, since nothing will need them. */
function endWithMessage(run: RunState, { kind }: PlannerMessage): Decision {
  const status = kind === "question" ? "needs-input" : "answered";
  const reason = kind === "question" ? "The planner has a question." : null;
  return { type: "run.ended", data: { status, reason, costUsd: costUsd(agentCalls(run)) } };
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
