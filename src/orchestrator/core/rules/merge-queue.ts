// Candidates are gated side by side, each on the guess that those ahead of it will land.
import { listed } from "../../../util/text.ts";
import type { Decision } from "../model/events.ts";
import type { Candidate, RunState, Task } from "../model/state.ts";
import type { Failure } from "../model/values.ts";
import { findTask } from "../views.ts";
import { isCutShort, parentOf } from "../work.ts";
import { hasReadyMadeChange, isReady } from "./scheduling.ts";
import { gateFailure, reviewFailure } from "./verdicts.ts";

export function joinQueue(run: RunState): Decision | undefined {
  if (isCutShort(run)) return undefined;
  const [first] = run.tasks
    .filter((task) => !task.end && !run.queue.some((candidate) => candidate.task === task.outline.id))
    .flatMap((task) => changesOnOffer(run, task))
    .sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
  if (!first) return undefined;
  const behind = run.queue.findLast(({ setAside }) => !setAside)?.id ?? null;
  const { task, attempt } = first;
  return { type: "candidate.queued", data: { candidate: run.candidatesMade + 1, task, attempt, behind } };
}

export function startGates(run: RunState): Decision | undefined {
  const busy = run.queue.filter(({ gating }) => gating).length + (run.base.round ? 0 : 1);
  const next = run.queue.find(({ merged, gating, round }) => merged && !gating && !round);
  return next && busy < run.terms.policy.maxGates ? { type: "gates.started", data: { candidate: next.id } } : undefined;
}

/** The one way for a commit to land: at the front of the queue, with verdicts and a review of its exact tree. */
export function settleCandidate(run: RunState): Decision | undefined {
  for (const candidate of run.queue) {
    const { id, task, behind, merged, round, review, setAside } = candidate;
    const failure = setAside ?? failureOf(run, candidate);
    if (failure && behind === null) return { type: "candidate.blamed", data: { candidate: id, failure } };
    if (failure && !setAside) return { type: "candidate.set-aside", data: { candidate: id, failure } };
    if (behind === null && merged && round && review)
      return { type: "task.landed", data: { task, candidate: id, ...merged } };
  }
  return undefined;
}

/** A withdrawn candidate costs no attempt: if its task goes on, it joins the queue again. */
export function withdrawCandidate(run: RunState): Decision | undefined {
  for (const { id, task, behind } of run.queue) {
    const lostItsParent = behind !== null && !run.queue.some((ahead) => ahead.id === behind && !ahead.setAside);
    const reason =
      (isCutShort(run) && run.halt?.reason) ||
      (findTask(run, task).end && "Its task has ended.") ||
      (lostItsParent && "The candidate that it was built on will not land.");
    if (reason) return { type: "candidate.withdrawn", data: { candidate: id, reason } };
  }
  return undefined;
}

function changesOnOffer(run: RunState, task: Task): { task: string; attempt: string | null; since: string }[] {
  const { id } = task.outline;
  if (hasReadyMadeChange(task)) {
    return isReady(run, task) && isInTurn(run, task) ? [{ task: id, attempt: null, since: run.startedAt }] : [];
  }
  return task.attempts
    .filter(({ accepted, failure }) => accepted && !failure)
    .map(({ work, finishedAt }) => ({ task: id, attempt: work, since: finishedAt ?? run.now }));
}

/** Carried changes keep their order, since each was made on top of those before it, whether it needs them or not. */
function isInTurn({ terms, tasks }: RunState, task: Task): boolean {
  return terms.command !== "carry" || tasks.find(({ end }) => !end) === task;
}

function failureOf(run: RunState, candidate: Candidate): Failure | undefined {
  const { conflict, round, review } = candidate;
  const parent = parentOf(run, candidate);
  if (conflict) {
    const reason = `It conflicts with other work in ${listed(conflict.files)}.`;
    return { kind: "work", reason, evidence: conflict.evidence, fingerprint: parent.merged?.tree ?? "" };
  }
  if (!round || !parent.round) return undefined;
  const { outline } = findTask(run, candidate.task);
  return (
    gateFailure(run.terms.policy, outline, round, parent.round) ?? (review ? reviewFailure(review, round) : undefined)
  );
}
