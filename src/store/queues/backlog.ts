import type { RawBuilder } from "kysely";
import type { Lane, NewJob } from "../queue.ts";
import type { Transaction } from "../session.ts";

/** Where jobs are kept: our own table, or pg-boss. The rules of order, keys and leases are shared, and live outside. */
export interface Backlog {
  /** A subquery that gives each job as a `JobView`. */
  jobs: RawBuilder<JobView>;
  add(transaction: Transaction, job: NewJob): Promise<void>;
  /** Keeps a job from being claimed until the transaction ends. False when it no longer waits. */
  pin(transaction: Transaction, job: JobRef): Promise<boolean>;
  promote(
    transaction: Transaction,
    job: JobRef,
    to: { urgent: boolean; dueMs: number; payload: unknown },
  ): Promise<void>;
  take(transaction: Transaction, job: JobRef, owner: string): Promise<Claim | null>;
  /** Gives back the jobs of this home's dead owners. */
  reclaim(lane: Lane): Promise<void>;
}

export interface JobView {
  /** Grows with each job that is sent. */
  id: number;
  lane: Lane;
  repository: string;
  key: string | null;
  serial: string | null;
  agent: string | null;
  urgent: number;
  due_ms: number;
  retries: number;
  waiting: boolean;
  active: boolean;
}

export type JobRef = Pick<JobView, "id" | "lane" | "repository" | "serial" | "urgent">;

/** One delivery of a job. `remove` and `giveBack` say false, and do nothing, once it is no longer the latest. */
export interface Claim {
  payload: unknown;
  number: number;
  retries: number;
  remove(transaction: Transaction): Promise<boolean>;
  giveBack(transaction: Transaction, next: { delayMs: number; retries: number }): Promise<boolean>;
  /** Shows that the holder lives, until disposed of. Absent where a lock on the same machine shows that. */
  keepAlive?(onLost: () => void): Disposable;
}
