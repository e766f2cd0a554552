// The checkout that a reviewer works in.

import { posix } from "node:path";
import { agentSettingsPaths } from "../../config/defaults.ts";
import { setupFor } from "../../gates/detect/detect.ts";
import type { Mirror } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import type { ReviewSubject } from "../../orchestrator/core/model/review.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import { pathMatcher } from "../../util/path-matcher.ts";
import type { Worktree, WorktreeSource } from "../../worktrees/worktree.ts";
import type { LiveLog } from "./live-log.ts";
import { type Runner, worktreeSource } from "./runner.ts";

/** A fork's reviewer gets the base alone, without the submodules that only `readAlso` opens: its words are public. */
export async function reviewSource(runner: Runner, job: Job, subject: ReviewSubject): Promise<WorktreeSource> {
  const { forkDiff, base } = job.run.spec;
  if (!forkDiff) return worktreeSource(runner, job, subject.commit);
  const source = await worktreeSource(runner, job, base.commit);
  return { ...source, start: base.commit, toolchains: [], services: [], remote: () => source.remote() };
}

export async function prepareForReview(
  job: Job,
  worktree: Worktree,
  subject: ReviewSubject,
  output: LiveLog,
): Promise<void> {
  const { forkDiff, policy } = job.run.spec;
  if (forkDiff) return;
  const mirror = await job.mirror();
  const setup = policy.setup && (await setupFor(mirror.tree(subject.tree), policy.setup));
  // If set-up fails, the code can still be read.
  if (setup) await worktree.setUp(setup, { signal: job.signal, onOutput: output.write });
  job.signal.throwIfAborted();
  const base = await mirror.revision(subject.base);
  const tree = await withBaseInstructions(mirror, base.tree, subject.tree);
  if (tree !== subject.tree) await worktree.restore(tree);
}

const instructionPaths = [
  "**/{AGENTS,AGENTS.override,AGENT,CLAUDE,CLAUDE.local,GEMINI,QWEN}.md",
  ".github/{copilot-instructions.md,instructions/**}",
  ...agentSettingsPaths,
];

/** Tools read these files from the checkout by themselves, and a change must not instruct its own reviewer. */
async function withBaseInstructions(mirror: Mirror, base: string, head: string): Promise<string> {
  const isInstruction = pathMatcher(instructionPaths);
  const baseTree = mirror.tree(base);
  const linkTargets: string[] = [];
  for (const path of (await baseTree.paths()).filter((path) => isInstruction(path))) {
    if ((await baseTree.entry(path))?.mode !== modes.link) continue;
    linkTargets.push(posix.join(posix.dirname(path), String(await baseTree.read(path))));
  }
  const edits = (await mirror.changes(base, head))
    .filter(({ path }) => isInstruction(path) || linkTargets.includes(path))
    .map(({ path }) => ({ path, from: base }));
  return edits.length > 0 ? mirror.edit(head, edits) : head;
}
