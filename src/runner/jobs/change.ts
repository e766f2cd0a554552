import { defaults } from "../../config/defaults.ts";
import { checkChange } from "../../gates/change-policy/check.ts";
import type { Mirror, Tree } from "../../git/mirror.ts";
import type { Change } from "../../orchestrator/core/model/events.ts";
import type { Signal } from "../../orchestrator/core/model/plan.ts";
import type { Task } from "../../orchestrator/core/model/state.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { intendedFiles } from "../../orchestrator/core/ownership.ts";
import { mergedCommit } from "../../orchestrator/core/views.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import { UnstorableChange } from "../../worktrees/worktree.ts";
import type { Runner } from "./runner.ts";

/** The files that an agent started from. */
export interface AttemptStart {
  commit: string;
  /** The commit's tree, or its merge with the base for a task that resolves conflicts. */
  tree: string;
  afterSetup: string;
  conflicts: string[];
}

interface CollectedChange {
  change: Change | null;
  unmetSignals: string[];
  notices: Notice[];
  /** Why the change may not even be stored. */
  refusal: string | null;
}

/** The difference between the snapshots after set-up and after the agent is the task's change. */
export async function collectChange(
  runner: Runner,
  job: Job,
  task: Task,
  worktree: Worktree,
  start: AttemptStart,
  strays: string[],
): Promise<CollectedChange> {
  const mirror = await job.mirror();
  worktree.includeSetupFiles(intendedFiles(task.outline, job.run.spec.policy.lockFiles));
  const after = await worktree.snapshot(strays).catch((error: unknown) => {
    if (error instanceof UnstorableChange) return error;
    throw error;
  });
  if (typeof after !== "string") return { change: null, unmetSignals: [], notices: [], refusal: after.message };
  return storeChange(runner, job, task, start, await withoutSetupChanges(mirror, start, after));
}

/** Checks the change from `start` to `tree`, and stores it unless it is refused. */
export async function storeChange(
  runner: Runner,
  job: Job,
  task: Task,
  start: Omit<AttemptStart, "afterSetup">,
  tree: string,
): Promise<CollectedChange> {
  const mirror = await job.mirror();
  const base = mergedCommit(task.outline);
  const unmetSignals = await checkSignals(mirror.tree(tree), task.outline.signals ?? [], start.conflicts);
  if (tree === start.tree && !base) return { change: null, unmetSignals, notices: [], refusal: null };

  const changes = await mirror.changes(start.tree, tree);
  const { secrets, launcher } = runner;
  const { refusal, notices } = await checkChange({
    mirror,
    from: start.tree,
    to: tree,
    changes,
    secrets,
    registries: launcher.registries,
  });
  if (refusal) return { change: null, unmetSignals, notices, refusal };

  const parents = base ? [start.commit, base] : [start.commit];
  const to = await mirror.commit({ tree, parents, message: job.work, at: job.run.now, author: defaults.signer });
  const bundle = await job.putBundle(mirror, to, parents);
  const files = changes.map(({ path }) => path);
  return { change: { from: start.commit, to, tree, bundle, files }, unmetSignals, notices, refusal };
}

/** Where set-up and the agent both wrote the same lines of a tracked file, the agent's file wins. */
async function withoutSetupChanges(mirror: Mirror, start: AttemptStart, after: string): Promise<string> {
  if (start.afterSetup === start.tree) return after;
  const { tree, conflicts } = await mirror.merge({ start: start.afterSetup, tip: start.tree, result: after });
  if (conflicts.length === 0) return tree;
  const given = mirror.tree(start.tree);
  const edits = await Promise.all(
    conflicts.map(async (path) => ({ path, from: (await given.has(path)) ? after : start.tree })),
  );
  return mirror.edit(tree, edits);
}

async function checkSignals(tree: Tree, signals: Signal[], conflicts: string[]): Promise<string[]> {
  const unmet: string[] = [];
  for (const signal of signals) {
    if ("exists" in signal && !(await tree.has(signal.exists))) unmet.push(`\`${signal.exists}\` does not exist.`);
    if ("contains" in signal && !(await tree.read(signal.contains.path))?.includes(signal.contains.text)) {
      unmet.push(`\`${signal.contains.path}\` does not contain ${JSON.stringify(signal.contains.text)}.`);
    }
  }
  for (const path of conflicts) {
    if (/^(<{7}|>{7}) /m.test((await tree.read(path))?.toString() ?? ""))
      unmet.push(`\`${path}\` still holds conflict markers.`);
  }
  return unmet;
}
