import { readPlannerAnswer } from "../../config/plan.ts";
import type { DataOf, Fact } from "../../orchestrator/core/model/events.ts";
import type { AgentReport } from "../../orchestrator/core/model/facts.ts";
import type { PlannerCall } from "../../orchestrator/core/model/state.ts";
import { taskRoutes } from "../../orchestrator/core/routing.ts";
import { maskedJson, outlineOf } from "../../orchestrator/runtime/blobs.ts";
import { planContext, routeProblems } from "../../orchestrator/runtime/roster.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { clip } from "../../util/text.ts";
import { type PlannerBrief, plannerPrompt } from "../prompts/planner.ts";
import { callAgent, excerpt, handOverRequest, unlaunched } from "./agent-call.ts";
import { liveLog } from "./live-log.ts";
import { type Runner, sourceOf } from "./runner.ts";
import { coolingDown } from "./spending.ts";

/** Asks an agent for the plan. Its worktree is never looked at, so whatever it changes is discarded. */
export async function plan(runner: Runner, job: Job, { route }: PlannerCall): Promise<Fact> {
  const cooling = await coolingDown(runner, route);
  if (cooling) return { type: "plan.answered", data: { ...unlaunched(job, cooling), plan: null } };

  const { terms } = job.run;
  await using worktree = await runner.worktrees.open(await sourceOf(runner, job, terms.start.commit));
  await using output = liveLog(runner, job);
  const brief = { terms, ...(await handOverRequest(runner, job, worktree)), repair: await repairOf(runner, job) };
  const call = { route, worktree, output, task: null, prompt: plannerPrompt(brief) };
  const { report, result } = await callAgent(runner, job, { ...call, tools: ["read", "search"] });
  return {
    type: "plan.answered",
    data: report.failure ? { ...report, plan: null } : await check(runner, job, report, result.answer),
  };
}

async function check(runner: Runner, job: Job, report: AgentReport, answer: string): Promise<DataOf<"plan.answered">> {
  const { policy, takenIds } = job.run.terms;
  const read = readPlannerAnswer(answer, planContext(runner.availableAgents.agents, policy, takenIds));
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
      plan: outlineOf(read.plan, await job.putBlob("record", maskedJson(read.plan, runner.secrets))),
    };
  }
  const evidence = await job.putBlob("output", problems.join("\n"));
  const reason = clip(`The planner's answer is not a valid plan. ${problems.join(" ")}`, 2000);
  return { ...report, plan: null, failure: { kind: "work", reason, evidence } };
}

async function repairOf(runner: Runner, { run }: Job): Promise<PlannerBrief["repair"]> {
  const faulty = run.plannerCalls.findLast(({ failure }) => failure?.kind === "work");
  if (!faulty?.failure) return null;
  const problems = (await excerpt(runner, faulty.failure.evidence, 8000)) || faulty.failure.reason;
  return { answer: await excerpt(runner, faulty.report?.answer, 32_000), problems };
}
