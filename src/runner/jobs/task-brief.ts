import { Plan } from "../../orchestrator/core/model/plan.ts";
import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import { absentTasks, newestReview, repairable } from "../../orchestrator/core/review.ts";
import { decisiveAttempt, describeLeftOut } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { servicesStatusPath } from "../../sandbox/services/services.ts";
import { compact } from "../../util/lists.ts";
import { clip } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import type { RedGate } from "../prompts/sections.ts";
import type { Dependency, LastFailure, TaskBrief } from "../prompts/task.ts";
import { excerpt, loadRequest, maxPatchBytes, writeForAgent } from "./agent-call.ts";
import type { Runner } from "./runner.ts";

const maxEvidenceBytes = 24_000;

/** Reads from the store what a task's prompt needs. */
export async function taskBrief(
  runner: Runner,
  job: Job,
  task: Task,
  worktree: Worktree,
): Promise<Omit<TaskBrief, "conflicts" | "continues">> {
  const { spec, plan, approval, tasks } = job.run;
  const planned = plan && (await readJsonBlob(runner.store.blobs, plan.digest, Plan));
  const earlierRuns = await retriedRuns(runner, job.run);
  const known = [job.run, ...earlierRuns].flatMap((run) => run.tasks);
  const needs = compact(task.outline.needs.map((id) => findNeed(known, id)));
  return {
    ...(await loadRequest(runner, job, worktree)),
    policy: spec.policy,
    servicesStatus: servicesStatusPath(runner.launcher.inside(worktree.dirs)),
    task: planned?.tasks.find(({ id }) => id === task.outline.id) ?? task.outline,
    mayWiden: spec.policy.ownership === "widen" && approval.status !== "approved" && !task.outline.repairsReview,
    objections: task.outline.repairsReview ? repairable(newestReview(job.run), absentTasks(job.run)) : null,
    dependencies: await Promise.all(needs.map((need) => describeDependency(runner, need))),
    siblings: tasks
      .filter((other) => !task.outline.repairsReview && other !== task && !needs.includes(other))
      .map(({ outline }) => outline),
    shared: planned?.shared,
    redGates: await describeRedGates(runner, job),
    retry: await describeLastFailure(runner, task),
    previousChanges: await writePreviousChanges(runner, job, task, earlierRuns, worktree),
  };
}

/** The runs before a `retry`, newest first. They hold its tasks' earlier attempts, and the needs that had landed. */
async function retriedRuns({ reader, store }: Runner, { spec }: RunState): Promise<RunState[]> {
  const runs: RunState[] = [];
  let parent = spec.traits.reusesPlan ? spec.parent : null;
  while (parent && (await store.runs.get(parent))) {
    const run = await reader.state(parent);
    runs.push(run);
    parent = run.spec.parent;
  }
  return runs;
}

/** Reads the state afresh, since the base's gates run beside the job and may have finished by now. */
export async function describeRedGates({ reader, store }: Runner, job: Job): Promise<RedGate[] | null> {
  const round = job.run.tipRound ?? (await reader.state(job.run.id)).tipRound;
  if (!round) return null;
  const red: RedGate[] = [];
  for (const { gate, tests, output } of round.verdicts.filter(({ result }) => result !== "passed")) {
    red.push({ name: gate, failedTests: tests?.failed ?? null, output: await excerpt(store.blobs, output, 4000) });
  }
  return red;
}

/** One that was carried onto a newer head has no attempt of its own, so an older run's says more. */
function findNeed(newestFirst: Task[], id: string): Task | undefined {
  const found = newestFirst.filter(({ outline }) => outline.id === id);
  return found.find(({ attempts }) => attempts.length > 0) ?? found[0];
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

async function describeLastFailure(runner: Runner, task: Task): Promise<LastFailure | null> {
  const failed = task.attempts.findLast(({ failure }) => failure?.kind === "work");
  const failure = failed?.failure ?? task.originFailure;
  if (!failure) return null;
  const leftOut = failed?.report?.change ? describeLeftOut(failed.report.notices) : [];
  return {
    reason: [failure.reason, ...leftOut].join(" "),
    evidence: await excerpt(runner.store.blobs, failure.evidence, maxEvidenceBytes),
    notices: (failed?.integrity?.notices ?? []).slice(0, 30).map(({ path, detail }) => `${path}: ${clip(detail, 400)}`),
  };
}

async function writePreviousChanges(
  runner: Runner,
  job: Job,
  task: Task,
  earlierRuns: RunState[],
  worktree: Worktree,
): Promise<TaskBrief["previousChanges"]> {
  for (const run of [job.run, ...earlierRuns]) {
    const same = run.tasks.find(({ outline }) => outline.id === task.outline.id);
    const change = same && lastFailedChange(same);
    if (!change) continue;
    // An earlier run's commits may have expired, and the task can be done without them.
    const mirror = await (run === job.run ? job.mirror() : runner.commits.mirror(run, job.signal).catch(() => null));
    if (!mirror) return null;
    const patch = runner.secrets.mask(await mirror.patch(change.from, change.to, { maxBytes: maxPatchBytes }));
    const path = await writeForAgent(runner, worktree, "previous-changes.patch", patch);
    return { excerpt: clip(patch, maxEvidenceBytes), path };
  }
  return null;
}

/** An attempt that changed nothing does not hide the changes of the one before it. */
function lastFailedChange({ attempts, outline: { origin }, originFailure }: Task): { from: string; to: string } | null {
  const failed = attempts.findLast(({ failure, report }) => failure?.kind === "work" && report?.change);
  return failed?.report?.change ?? (originFailure && origin?.kind === "carry" ? origin : null);
}
