import { Plan } from "../../orchestrator/core/model/plan.ts";
import type { Attempt, Task } from "../../orchestrator/core/model/state.ts";
import { decisiveAttempt, describeLeftOut } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { servicesStatusPath } from "../../sandbox/services/services.ts";
import { clip } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import type { Dependency, LastFailure, TaskBrief } from "../prompts/task.ts";
import { excerpt, loadRequest, writeForAgent } from "./agent-call.ts";
import type { Runner } from "./runner.ts";

const maxEvidenceBytes = 24_000;
const maxPatchBytes = 20_000_000;

/** Reads from the store what a task's prompt needs. */
export async function taskBrief(
  runner: Runner,
  job: Job,
  task: Task,
  worktree: Worktree,
): Promise<Omit<TaskBrief, "conflicts" | "continues">> {
  const { spec, plan, approval, tasks } = job.run;
  const planned = plan && (await readJsonBlob(runner.store.blobs, plan.digest, Plan));
  const needs = tasks.filter(({ outline }) => task.outline.needs.includes(outline.id));
  return {
    ...(await loadRequest(runner, job, worktree)),
    policy: spec.policy,
    servicesStatus: servicesStatusPath(runner.launcher.inside(worktree.dirs)),
    task: planned?.tasks.find(({ id }) => id === task.outline.id) ?? task.outline,
    mayWiden: spec.policy.ownership === "widen" && approval.status !== "approved",
    dependencies: await Promise.all(needs.map((need) => describeDependency(runner, need))),
    retry: await describeLastFailure(runner, job, task, worktree),
  };
}

async function describeDependency(runner: Runner, need: Task): Promise<Dependency> {
  const { id, title } = need.outline;
  const report = decisiveAttempt(need)?.report;
  return {
    id,
    title,
    files: report?.change?.files ?? [],
    summary: await excerpt(runner.store.blobs, report?.answer, 2000),
  };
}

async function describeLastFailure(
  runner: Runner,
  job: Job,
  task: Task,
  worktree: Worktree,
): Promise<LastFailure | null> {
  const failed: Attempt | undefined = task.attempts.findLast(({ failure }) => failure?.kind === "work");
  const failure = failed?.failure ?? task.originFailure;
  if (!failure) return null;
  const { origin } = task.outline;
  const step = failed ? failed.report?.change : origin?.kind === "carry" && origin;
  const evidence = await excerpt(runner.store.blobs, failure.evidence, maxEvidenceBytes);
  if (!step) return { reason: failure.reason, evidence, changes: null };

  const mirror = await job.mirror();
  const patch = runner.secrets.mask(await mirror.patch(step.from, step.to, { maxBytes: maxPatchBytes }));
  const path = await writeForAgent(runner, worktree, "previous-changes.patch", patch);
  const reason = [failure.reason, ...describeLeftOut(failed?.report?.notices ?? [])].join(" ");
  return { reason, evidence, changes: { excerpt: clip(patch, maxEvidenceBytes), path } };
}
