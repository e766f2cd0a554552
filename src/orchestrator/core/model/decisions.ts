import * as z from "zod";
import { RunOutcome, TaskOutcome } from "./outcomes.ts";
import { TaskOutline } from "./plan.ts";
import { Route } from "./policy.ts";
import { Digest, Failure, Revision, Sha, Time } from "./values.ts";

export { RunOutcome, TaskOutcome } from "./outcomes.ts"; // SHIM

/** What the rules make of the facts. Replaying the facts gives the same decisions. */
export const decisions = {
  "plan.started": z.object({ work: z.string(), route: Route, reason: z.string() }),
  "plan.accepted": z.object({ digest: Digest }),
  "approval.requested": z.object({ reasons: z.array(z.string()) }),
  "approval.waived": z.object({ reason: z.string() }),
  "task.added": TaskOutline,
  "attempt.started": z.object({ work: z.string(), task: z.string(), from: Sha, route: Route, reason: z.string() }),
  "attempt.accepted": z.object({ work: z.string(), task: z.string(), widened: z.array(z.string()) }),
  "attempt.failed": z.object({ work: z.string(), task: z.string(), failure: Failure }),
  "agent.stopped": z.object({ work: z.string(), reason: z.string() }),
  /** `attempt` is null for a change that no agent of this run made. `behind` is the candidate that it builds on. */
  "candidate.queued": z.object({
    candidate: z.number(),
    task: z.string(),
    attempt: z.string().nullable(),
    behind: z.number().nullable(),
  }),
  "gates.started": z.object({ candidate: z.number() }),
  /** It failed behind others. It is blamed if they all land, and queued again otherwise. */
  "candidate.set-aside": z.object({ candidate: z.number(), failure: Failure }),
  "candidate.blamed": z.object({ candidate: z.number(), failure: Failure }),
  "candidate.withdrawn": z.object({ candidate: z.number(), reason: z.string() }),
  "task.landed": Revision.extend({ task: z.string(), candidate: z.number() }),
  /** `held` marks a workflow change, whose patch is offered instead. */
  "task.ended": z.object({
    task: z.string(),
    status: TaskOutcome.exclude(["landed"]),
    reason: z.string().nullable(),
    held: z.boolean().optional(),
  }),
  "proof.started": z.object({ task: z.string() }),
  "base.check-started": z.object({}),
  /** `task` is null when the run as a whole waits. */
  "wait.started": z.object({ work: z.string(), task: z.string().nullable(), until: Time, reason: z.string() }),
  "run.halted": z.object({ status: z.enum(["failed", "skipped", "cancelled"]), reason: z.string() }),
  "run.ended": z.object({ status: RunOutcome, reason: z.string().nullable(), costUsd: z.number().nullable() }),
};
