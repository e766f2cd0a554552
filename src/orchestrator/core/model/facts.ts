import * as z from "zod";
import { BlockedHost, Proof, Review, Round, SetupResult } from "./gate.ts";
import { PlanOutline } from "./plan.ts";
import { RunSpec } from "./request.ts";
import { AgentCard, Digest, Failure, Notice, Revision, Sha, Usage } from "./values.ts";

/** What an attempt changed: the step from one commit to another. */
export const Change = z.object({
  from: Sha,
  to: Sha,
  tree: Sha,
  bundle: Digest,
  files: z.array(z.string()),
});
export type Change = z.infer<typeof Change>;

const AgentReport = z.object({
  /** The id of the planner call or the attempt. */
  work: z.string(),
  failure: Failure.nullable(),
  usage: Usage,
  /** Blobs of the agent's last words and of all that it printed. */
  answer: Digest.nullable(),
  transcript: Digest.nullable(),
  blockedHosts: z.array(BlockedHost),
});
export type AgentReport = z.infer<typeof AgentReport>;

/** What the world tells a run. The core records a fact as it came, or ignores one that is late or repeated. */
export const facts = {
  "run.requested": RunSpec,
  "base.prepared": z.object({ setup: SetupResult, blockedHosts: z.array(BlockedHost) }),
  "base.gated": Round,
  "base.observed": z.object({ commit: Sha }),
  "agent.described": z.object({ id: Digest, card: AgentCard }),
  /** `lostUsd` is what earlier, interrupted launches of the same work are known to have cost. */
  "agent.launched": z.object({ work: z.string(), card: Digest, lostUsd: z.number() }),
  "plan.answered": AgentReport.extend({ plan: PlanOutline.nullable() }),
  "plan.approved": z.object({ by: z.string(), request: Digest, plan: Digest }),
  "attempt.finished": AgentReport.extend({
    change: Change.nullable(),
    /** One sentence for each `exists` or `contains` signal that does not hold. */
    unmetSignals: z.array(z.string()),
    notices: z.array(Notice),
    /** Set by a tool whose work is no change to files; `artifact` is its saved plan. */
    outcome: z.object({ artifact: Digest.nullable() }).optional(),
  }),
  /** `files` is given when no attempt of this run names them. */
  "candidate.merged": Revision.extend({ candidate: z.number(), bundle: Digest, files: z.array(z.string()).optional() }),
  "candidate.conflicted": z.object({ candidate: z.number(), files: z.array(z.string()), evidence: Digest }),
  "candidate.gated": Round.extend({ candidate: z.number() }),
  "candidate.reviewed": Review.extend({ candidate: z.number() }),
  "proof.finished": z.object({ task: z.string(), proof: Proof }),
  "budget.reached": z.object({ limit: z.enum(["run", "day"]), spentUsd: z.number() }),
  "wait.ended": z.object({ work: z.string() }),
  "work.delayed": z.object({ work: z.string(), reason: z.string() }),
  "work.abandoned": z.object({ work: z.string(), reason: z.string() }),
  "cancel.requested": z.object({ by: z.string(), reason: z.string() }),
  "run.sealed": z.object({ tree: Sha, previous: z.object({ run: z.string(), hmac: Digest }).nullable() }),
};
