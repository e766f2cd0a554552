import type { Round } from "./model/gate.ts";
import type { Attempt, Candidate, Landing, PlannerCall, ReviewerCall, RunState, Task, Wait } from "./model/state.ts";
import type { Revision } from "./model/values.ts";
import { rulesFor } from "./versions.ts";
import { isLive, isPlanOnly } from "./views.ts";

/** Something that a worker must do for a run. It is derived from the state, so it cannot be lost or get out of step. */
export type Work = { id: string } & (
  | { kind: "base" }
  | { kind: "base-check" }
  | { kind: "plan"; call: PlannerCall }
  | { kind: "attempt"; task: Task; call: Attempt }
  | { kind: "merge"; candidate: Candidate; parent: Revision }
  | { kind: "gates"; candidate: Candidate; merged: Revision }
  | { kind: "integrity"; candidate: Candidate; parent: Gated; gated: Gated }
  | { kind: "proof"; task: Task; landing: Landing }
  | { kind: "review"; call: ReviewerCall }
  | { kind: "wait"; wait: Wait }
);

export type WorkOfKind<Kind extends Work["kind"]> = Extract<Work, { kind: Kind }>;

export interface Gated {
  commit: string;
  round: Round;
}

/** A task's id holds no dot or colon, so these never clash. */
export const workId = {
  base: "base",
  baseCheck: "base-check",
  approval: "approval",
  stopping: "stopping",
  plan: (number: number): string => `plan-${number}`,
  attempt: (task: string, number: number): string => `${task}.${number}`,
  merge: (candidate: number): string => `merge-${candidate}`,
  gates: (candidate: number): string => `gates-${candidate}`,
  /** Stored jobs and logs hold this id. */
  integrity: (candidate: number): string => `review-${candidate}`,
  proof: (task: string): string => `proof:${task}`,
  review: (number: number): string => `reviewer-${number}`,
  wait: (number: number): string => `wait-${number}`,
};

/** The driver sends a job for each piece that appears here, and stops each that disappears. */
export function openWork(run: RunState): Work[] {
  if (run.outcome) return [];
  const waits = run.waits.filter(({ over }) => !over).map((wait): Work => ({ id: wait.work, kind: "wait", wait }));
  if (isAborted(run)) return waits;

  const work: Work[] = [
    ...baseWork(run),
    ...run.plannerCalls.filter(isLive).map((call): Work => ({ id: call.work, kind: "plan", call })),
    ...run.tasks.flatMap(taskWork),
    ...run.queue.flatMap((candidate) => candidateWork(run, candidate)),
    ...run.reviewerCalls.filter(isLive).map((call): Work => ({ id: call.work, kind: "review", call })),
    ...waits,
  ].filter(({ id }) => !Object.hasOwn(run.abandoned, id));
  return rulesFor(run).proofsYield ? withoutProofsInTheWay(run, work) : work;
}

/** Proofs use only the slots that candidates leave free, so they delay no task. One that is stopped starts again later. */
function withoutProofsInTheWay(run: RunState, work: Work[]): Work[] {
  const busy = work.filter(({ kind }) => kind === "gates" || kind === "integrity").length;
  const inTheWay = work.filter(({ kind }) => kind === "proof").slice(Math.max(0, run.spec.policy.maxGates - busy));
  return work.filter((piece) => !inTheWay.includes(piece));
}

/** True if the run was cancelled or failed. After a spent budget or an expired approval, finished attempts still land. */
export function isAborted(run: RunState): boolean {
  return run.halt !== null && run.halt.status !== "skipped";
}

/** What a candidate is built on, as far as that is known yet. */
export function candidateParent(run: RunState, candidate: Candidate): { merged: Revision | null; round: Round | null } {
  const ahead = run.queue.find(({ id }) => id === candidate.behind);
  return ahead ?? { merged: run.tip, round: run.tipRound };
}

function baseWork(run: RunState): Work[] {
  if (run.baseCheck === "asked") return [{ id: workId.baseCheck, kind: "base-check" }];
  return run.base.round || isPlanOnly(run) || run.spec.traits.reviewsOnly ? [] : [{ id: workId.base, kind: "base" }];
}

function taskWork(task: Task): Work[] {
  const { landing, outline, attempts } = task;
  if (landing?.evidence === "running") return [{ id: workId.proof(outline.id), kind: "proof", task, landing }];
  return attempts.filter(isLive).map((call) => ({ id: call.work, kind: "attempt", task, call }));
}

function candidateWork(run: RunState, candidate: Candidate): Work[] {
  const { id, merged, round } = candidate;
  const parent = candidateParent(run, candidate);
  if (candidate.setAside || !parent.merged) return [];
  if (!merged) return [{ id: workId.merge(id), kind: "merge", candidate, parent: parent.merged }];
  if (!round) return candidate.gating ? [{ id: workId.gates(id), kind: "gates", candidate, merged }] : [];
  if (candidate.integrity || !parent.round) return [];
  return [
    {
      id: workId.integrity(id),
      kind: "integrity",
      candidate,
      parent: { commit: parent.merged.commit, round: parent.round },
      gated: { commit: merged.commit, round },
    },
  ];
}
