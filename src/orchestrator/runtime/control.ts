// The work that only the server does: it merges and commits, and it keeps the time.

import type { Merge, Mirror } from "../../git/mirror.ts";
import { neutralizeMentions } from "../../util/mentions.ts";
import type { Fact } from "../core/model/events.ts";
import type { Candidate, RunState, Task } from "../core/model/state.ts";
import type { Revision } from "../core/model/values.ts";
import { findTask, mergedCommit } from "../core/views.ts";
import type { Work, WorkOf } from "../core/work.ts";
import { readBlob } from "./blobs.ts";
import type { Driver } from "./driver.ts";
import { rowOf } from "./rows.ts";
import type { Job } from "./worker.ts";

export async function control(driver: Driver, job: Job, work: Work): Promise<Fact[]> {
  switch (work.kind) {
    case "merge":
      return [await merge(driver, job, work)];
    case "review":
      return [await review(driver, job, work)];
    case "base-check":
      return [await checkBase(driver, job)];
    case "wait":
      return [{ type: "wait.ended", data: { work: work.id } }];
    default:
      throw new Error(`Work of kind ${work.kind} is a runner's.`);
  }
}

async function merge(driver: Driver, job: Job, { candidate, parent }: WorkOf<"merge">): Promise<Fact> {
  const { run } = job;
  const task = findTask(run, candidate.task);
  const mirror = await driver.commits.mirror(run);
  const { tree, conflicts, messages } = await mergeOnto(mirror, parent, task, candidate);
  if (conflicts.length > 0) {
    const markers = await mirror.patch(parent.tree, tree, { paths: conflicts.slice(0, 100), maxBytes: 100_000 });
    const evidence = await job.putBlob("output", `${messages}\n\n${markers}`);
    return { type: "candidate.conflicted", data: { candidate: candidate.id, files: conflicts, evidence } };
  }

  const parents = [parent.commit, mergedCommit(task.outline) ?? []].flat();
  const author = await driver.forge().author(await rowOf(driver.store, run.id));
  const commit = await mirror.commit({
    tree,
    parents,
    message: commitMessage(run, task, candidate),
    at: run.now,
    author,
  });
  const bundle = await job.putBundle(mirror, commit, parents);
  const isUnlisted = !candidate.attempt && task.outline.origin?.kind !== "base";
  const files = isUnlisted ? (await mirror.changes(parent.tree, tree)).map(({ path }) => path) : undefined;
  return { type: "candidate.merged", data: { candidate: candidate.id, commit, tree, bundle, files } };
}

async function mergeOnto(mirror: Mirror, parent: Revision, task: Task, candidate: Candidate): Promise<Merge> {
  const { origin } = task.outline;
  const change = task.attempts.find(({ work }) => work === candidate.attempt)?.report?.change;
  if (change?.from === parent.commit) return { tree: change.tree, conflicts: [], messages: "" };
  if (!change && origin?.kind === "base") return mirror.merge({ tip: parent.commit, result: origin.commit });
  const step = change ?? (origin?.kind === "drop" ? origin.undo : origin?.kind === "carry" ? origin : null);
  if (!step) throw new Error(`Task ${task.outline.id} has no change to merge.`);
  return mirror.merge({ start: step.from, tip: parent.commit, result: step.to });
}

function commitMessage(run: RunState, { outline, attempts }: Task, candidate: Candidate): string {
  const { id, title, origin } = outline;
  const agent =
    attempts.find(({ work }) => work === candidate.attempt)?.route.agent ?? (origin?.kind === "carry" && origin.agent);
  const trailers = [
    `Divisi-Run: ${run.id}`,
    origin?.kind !== "base" && `Divisi-Task: ${id}`,
    agent && `Divisi-Agent: ${agent}`,
  ];
  return `${neutralizeMentions(origin?.kind === "drop" ? `Drop ${id}: ${title}` : title)}\n\n${trailers.filter(Boolean).join("\n")}\n`;
}

async function review(driver: Driver, job: Job, { candidate, parent, gated }: WorkOf<"review">): Promise<Fact> {
  const { reviewCandidate } = await import("../../gates/test-integrity/review.ts");
  const { outline } = findTask(job.run, candidate.task);
  // Tests that the base removed, or that leave with a dropped task, are not an agent's doing.
  const isDivisisOwn = outline.origin?.kind === "base" || outline.origin?.kind === "drop";
  const found = await reviewCandidate({
    mirror: await driver.commits.mirror(job.run),
    policy: job.run.terms.policy,
    parent,
    candidate: gated,
    changesTests: isDivisisOwn || outline.changesTests === true || mergedCommit(outline) !== undefined,
    getBlob: (digest) => readBlob(driver.store.blobs, digest),
  });
  return {
    type: "candidate.reviewed",
    data: { ...found, ...(isDivisisOwn && { notices: [] }), candidate: candidate.id },
  };
}

/** A base that was deleted or rewritten has nothing to merge. */
async function checkBase({ commits }: Driver, { run }: Job): Promise<Fact> {
  const { base } = run.terms;
  const mirror = await commits.mirror(run);
  const remote = await commits.source(run.id);
  const tip = (base.branch && (await mirror.remoteTip(remote, base.branch))) ?? base.commit;
  await mirror.fetch(async () => remote, [tip]);
  const hasMovedOn = tip !== base.commit && (await mirror.isAncestor(base.commit, tip));
  return { type: "base.observed", data: { commit: hasMovedOn ? tip : base.commit } };
}
