import type { RunOutcome, TaskOutcome } from "./decisions.ts";
import type { DataOf } from "./events.ts";
import type { AgentReport } from "./facts.ts";
import type { Proof, Review, Round } from "./gate.ts";
import type { PlanOutline, TaskOutline } from "./plan.ts";
import type { Route } from "./policy.ts";
import type { RunSpec } from "./request.ts";
import type { AgentCard, Failure, Revision } from "./values.ts";

/** All that a run's events add up to. */
export interface RunState {
  id: string;
  terms: RunSpec;
  startedAt: string;
  /** The time of the newest fact. */
  now: string;
  /** Set-up and gates on the start commit. */
  base: { prepared: DataOf<"base.prepared"> | null; round: Round | null };
  plannerCalls: PlannerCall[];
  plan: PlanOutline | null;
  approval: Approval;
  tasks: Task[];
  /** Candidates that have neither landed nor left, in their order. */
  queue: Candidate[];
  candidatesMade: number;
  /** The newest landed commit, or the start commit. */
  tip: Revision;
  /** The tip's verdicts. */
  tipRound: Round | null;
  /** Every git bundle that the run's commits need, in an order that can be unpacked. */
  bundles: string[];
  cards: Record<string, AgentCard>;
  waits: Wait[];
  /** Why a piece of work is held up by the machine, by its id. */
  delays: Record<string, string>;
  baseCheck: "unasked" | "asked" | "answered";
  /** The base's tip at that check. */
  baseTip: string | null;
  budgetReached: DataOf<"budget.reached"> | null;
  cancel: DataOf<"cancel.requested"> | null;
  /** Work that the machine could not do, by its id, with the reason. */
  abandoned: Record<string, string>;
  /** Once set, nothing new starts. */
  halt: DataOf<"run.halted"> | null;
  outcome: { status: RunOutcome; reason: string | null; at: string } | null;
  seal: DataOf<"run.sealed"> | null;
}

export type Approval =
  | { status: "undecided" }
  | { status: "waiting"; reasons: string[] }
  | { status: "approved"; by: string }
  | { status: "waived" };

/** One use of an agent, to plan or to work. */
export interface AgentCall<Report extends AgentReport = AgentReport> {
  work: string;
  route: Route;
  startedAt: string;
  /** Null while it waits for a runner. */
  launch: { at: string; card: string; lostUsd: number } | null;
  stopped: boolean;
  report: Report | null;
  finishedAt: string | null;
  failure: Failure | null;
}

export type PlannerCall = AgentCall<DataOf<"plan.answered">>;

export interface Attempt extends AgentCall<DataOf<"attempt.finished">> {
  /** The commit that its worktree starts from. */
  from: string;
  /** Its change passed ownership and signals, and may join the merge queue. */
  accepted: boolean;
  /** Files that it changed without owning them. */
  widened: string[];
  /** The gates on its last candidate. */
  round: Round | null;
}

export interface Task {
  outline: TaskOutline;
  attempts: Attempt[];
  /** Why the change that came with its origin did not land. */
  originFailure: Failure | null;
  landing: Landing | null;
  end: { status: TaskOutcome; reason: string | null; held: boolean } | null;
}

export interface Landing extends Revision {
  parent: string;
  /** Its place among the run's landings, from 0. */
  order: number;
  attempt: string | null;
  round: Round;
  review: Review;
  proof: Proof | "running" | null;
}

export interface Candidate {
  id: number;
  task: string;
  attempt: string | null;
  /** The candidate that it builds on; null once that has landed, or when it builds on the tip. */
  behind: number | null;
  merged: Revision | null;
  conflict: DataOf<"candidate.conflicted"> | null;
  gating: boolean;
  round: Round | null;
  review: Review | null;
  setAside: Failure | null;
}

export interface Wait {
  work: string;
  task: string | null;
  until: string;
  reason: string;
  over: boolean;
}
