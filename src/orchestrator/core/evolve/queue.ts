import type { EventType } from "../model/events.ts";
import type { Candidate, Landing, RunState, Task } from "../model/state.ts";
import { type Changes, withAttempt, withTask } from "./changes.ts";

export const queueChanges = {
  "candidate.queued": (run, { candidate: id, task, attempt, behind }) => ({
    candidatesMade: id,
    queue: [
      ...run.queue,
      {
        id,
        task,
        attempt,
        behind,
        merged: null,
        conflict: null,
        gating: false,
        round: null,
        review: null,
        setAside: null,
      },
    ],
  }),
  "candidate.merged": (run, { candidate, commit, tree, bundle }) => ({
    queue: withCandidate(run, candidate, { merged: { commit, tree } }),
    bundles: [...run.bundles, bundle],
  }),
  "candidate.conflicted": (run, conflict) => ({ queue: withCandidate(run, conflict.candidate, { conflict }) }),
  "gates.started": (run, { candidate }) => ({ queue: withCandidate(run, candidate, { gating: true }) }),
  "candidate.gated": (run, { candidate, ...round }) => ({
    queue: withCandidate(run, candidate, { gating: false, round }),
    tasks: withAttempt(run, find(run, candidate).attempt, { round }),
  }),
  "candidate.reviewed": (run, { candidate, ...review }) => ({ queue: withCandidate(run, candidate, { review }) }),
  "candidate.set-aside": (run, { candidate, failure }) => ({
    queue: withCandidate(run, candidate, { setAside: failure }),
  }),
  "candidate.withdrawn": (run, { candidate }) => ({ queue: without(run, candidate) }),
  "candidate.blamed": (run, { candidate, failure }) => {
    const { task, attempt } = find(run, candidate);
    return {
      queue: without(run, candidate),
      tasks: attempt ? withAttempt(run, attempt, { failure }) : withTask(run, task, () => ({ originFailure: failure })),
    };
  },

  "task.landed": (run, { task, candidate, commit, tree }) => {
    const { attempt, round, review } = find(run, candidate);
    if (!round || !review) throw new Error(`Task ${task} cannot land without verdicts.`);
    const order = run.tasks.filter(({ landing }) => landing).length;
    const landing: Landing = { commit, tree, parent: run.tip.commit, order, attempt, round, review, proof: null };
    return {
      tip: { commit, tree },
      tipRound: round,
      queue: without(run, candidate).map((next) => (next.behind === candidate ? { ...next, behind: null } : next)),
      tasks: withTask(run, task, ({ outline }) => ({
        landing,
        end: { status: outline.origin?.kind === "drop" ? "dropped" : "landed", reason: null, held: false },
      })),
    };
  },
  "proof.started": (run, { task }) => ({ tasks: withProof(run, task, "running") }),
  "proof.finished": (run, { task, proof }) => ({ tasks: withProof(run, task, proof) }),
} satisfies Partial<Changes<EventType>>;

function find(run: RunState, id: number): Candidate {
  const candidate = run.queue.find((queued) => queued.id === id);
  if (!candidate) throw new Error(`Candidate ${id} is not in the queue.`);
  return candidate;
}

function without(run: RunState, id: number): Candidate[] {
  return run.queue.filter((candidate) => candidate.id !== id);
}

function withCandidate(run: RunState, id: number, change: Partial<Candidate>): Candidate[] {
  return run.queue.map((candidate) => (candidate.id === id ? { ...candidate, ...change } : candidate));
}

function withProof(run: RunState, task: string, proof: Landing["proof"]): Task[] {
  return withTask(run, task, ({ landing }) => ({ landing: landing && { ...landing, proof } }));
}
