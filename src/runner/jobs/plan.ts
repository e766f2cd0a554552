import { type Answer, readAnswer } from "../../config/answer.ts";
import { type PlannerAnswer, plannerFormat } from "../../config/plan.ts";
import type { AgentReport, EventData, Fact } from "../../orchestrator/core/model/events.ts";
import type { PlannerCall } from "../../orchestrator/core/model/state.ts";
import { taskRoutes } from "../../orchestrator/core/routing.ts";
import { planContext, routeProblems } from "../../orchestrator/runtime/available-agents.ts";
import { maskedJson, toPlanOutline } from "../../orchestrator/runtime/stored-runs.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { plannerPrompt } from "../prompts/planner.ts";
import { callAgent, invalidAnswer, loadRequest, notLaunchedReport, previousAnswer } from "./agent-call.ts";
import { liveLog } from "./live-log.ts";
import { type Runner, worktreeSource } from "./runner.ts";
import { cooldownFailure } from "./spending.ts";

/** Asks an agent for the plan. Its worktree is never read, so whatever it changes is discarded. */
export async function plan(runner: Runner, job: Job, { route }: PlannerCall): Promise<Fact> {
  const cooldown = await cooldownFailure(runner, route);
  if (cooldown) return { type: "plan.answered", data: { ...notLaunchedReport(job, cooldown), plan: null } };

  const { spec } = job.run;
  await using worktree = await runner.worktrees.open(await worktreeSource(runner, job, spec.start.commit));
  await using output = liveLog(runner, job);
  const brief = {
    spec,
    ...(await loadRequest(runner, job, worktree)),
    repair: await previousAnswer(runner, job.run.plannerCalls),
  };
  const answer = plannerFormat(planContext(runner.availableAgents.agents, spec.policy, spec.takenIds));
  const call = { route, worktree, output, answer, task: null, prompt: plannerPrompt(brief) };
  const { report, result } = await callAgent(runner, job, { ...call, tools: ["read", "search"] });
  return {
    type: "plan.answered",
    data: report.failure
      ? { ...report, plan: null }
      : await checkAnswer(runner, job, report, readAnswer(result.answer, answer)),
  };
}

async function checkAnswer(
  runner: Runner,
  job: Job,
  report: AgentReport,
  answer: Answer<PlannerAnswer>,
): Promise<EventData<"plan.answered">> {
  const { policy } = job.run.spec;
  const missing = ["The answer holds no plan. Give YAML or JSON with a `tasks` list."];
  const read =
    answer.kind === "valid" && "plan" in answer.value
      ? answer.value
      : { problems: answer.kind === "invalid" ? answer.problems : missing };
  const problems =
    "plan" in read
      ? routeProblems(
          runner.availableAgents,
          read.plan.tasks.flatMap((task) => taskRoutes(policy.routing, task)),
        )
      : read.problems;
  if ("plan" in read && problems.length === 0) {
    return {
      ...report,
      plan: toPlanOutline(read.plan, await job.putBlob("record", maskedJson(read.plan, runner.secrets))),
    };
  }
  const failure = await invalidAnswer(job, "The planner's answer is not a valid plan.", problems);
  return { ...report, plan: null, failure };
}
