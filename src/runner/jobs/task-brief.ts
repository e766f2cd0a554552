import { Plan } from "../../orchestrator/core/model/plan.ts";
import type { Attempt, Task } from "../../orchestrator/core/model/state.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { clip } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import type { Delivery, Retry, TaskBrief } from "../prompts/task.ts";
import { excerpt, handOver, handOverRequest } from "./agent-call.ts";
import type { Runner } from "./runner.ts";

const evidenceBytes = 24_000;
const patchFileBytes = 20_000_000;

/** Gathers from the store what a task's prompt tells. */
export async function taskBrief(
  runner: Runner,
  job: Job,
  task: Task,
  worktree: Worktree,
): Promise<Omit<TaskBrief, "conflicts" | "continues">> {
  const { terms, plan, approval, tasks } = job.run;
  const planned = plan && (await readJsonBlob(runner.store.blobs, plan.digest, Plan));
  const needs = tasks.filter(({ outline }) => task.outline.needs.includes(outline.id));
  return {
    ...(await handOverRequest(runner, job, worktree)),
    policy: terms.policy,
    task: planned?.tasks.find(({ id }) => id === task.outline.id) ?? task.outline,
    mayWiden: terms.policy.ownership === "widen" && approval.status !== "approved",
    delivered: await Promise.all(needs.map((need) => deliveryOf(runner, need))),
    retry: await retryOf(runner, job, task, worktree),
  };
}

export function submoduleRemarks(notices: Notice[]): string[] {
  return notices
    .filter(({ kind }) => kind === "submodule-edit")
    .map(({ path, detail }) => `\`${path}\` is a submodule. ${detail}`);
}

async function deliveryOf(runner: Runner, need: Task): Promise<Delivery> {
  const { id, title } = need.outline;
  const report = decisiveAttempt(need)?.report;
  return { id, title, files: report?.change?.files ?? [], summary: await excerpt(runner, report?.answer, 2000) };
}

async function retryOf(runner: Runner, job: Job, task: Task, worktree: Worktree): Promise<Retry | null> {
  const failed: Attempt | undefined = task.attempts.findLast(({ failure }) => failure?.kind === "work");
  const failure = failed?.failure ?? task.originFailure;
  if (!failure) return null;
  const { origin } = task.outline;
  const step = failed ? failed.report?.change : origin?.kind === "carry" && origin;
  const evidence = await excerpt(runner, failure.evidence, evidenceBytes);
  if (!step) return { reason: failure.reason, evidence, changes: null };

  const mirror = await runner.commits.mirror(job.run);
  const patch = runner.secrets.mask(await mirror.patch(step.from, step.to, { maxBytes: patchFileBytes }));
  const path = await handOver(runner, worktree, "previous-changes.patch", patch);
  const reason = [failure.reason, ...submoduleRemarks(failed?.report?.notices ?? [])].join(" ");
  return { reason, evidence, changes: { excerpt: clip(patch, evidenceBytes), path } };
}
