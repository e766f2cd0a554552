import type { Services } from "../../orchestrator/runtime/driver.ts";
import type { Job, WorkerServices } from "../../orchestrator/runtime/worker.ts";
import type { Launcher } from "../../sandbox/process/launch.ts";
import type { WorktreeSource, Worktrees } from "../../worktrees/worktree.ts";
import type { RunAgent } from "../agent/assignment.ts";

/** All that a runner works with. */
export interface Runner extends Services, WorkerServices {
  launcher: Launcher;
  worktrees: Worktrees;
  runAgent: RunAgent;
}

export async function sourceOf({ commits }: Runner, { run }: Job, commit: string): Promise<WorktreeSource> {
  const { repository, policy, start } = run.terms;
  return {
    repository,
    commit,
    start: start.commit,
    lfs: policy.lfs,
    mirror: await commits.mirror(run),
    remote: () => commits.source(run.id),
  };
}
