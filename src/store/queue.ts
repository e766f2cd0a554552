import type { Worker } from "../util/workers.ts";
import type { Tables } from "./store.ts";

/**
 * Runners work `agents` and `gates`. The server works `control` (facts, merges, waits), `inbox` (webhooks) and
 * `forge` (what is written to GitHub or to a local repository).
 */
export const lanes = ["agents", "gates", "control", "inbox", "forge"] as const;
export type Lane = (typeof lanes)[number];

export interface NewJob {
  lane: Lane;
  /** JSON with no path of any host. */
  payload: unknown;
  /** Repositories take turns. */
  repository: string;
  /**
   * A job is not added while one with the same key waits in its lane. One that is being worked does not count. If the
   * new job is more urgent or due sooner, the waiting one takes that over, with its payload; but only an urgent job
   * cuts a retry's delay short.
   */
  key?: string;
  /** Jobs that share this in a lane are worked one at a time, the oldest that is due first. */
  serial?: string;
  /** Only a worker that has this agent takes it. */
  agent?: string;
  notBefore?: Date;
  /** Goes before jobs without it. */
  urgent?: boolean;
  /** Only the process that owns this local run takes it. */
  localRun?: string;
}

export interface Jobs {
  /** In a transaction, workers are woken once it commits. */
  send(job: NewJob): Promise<void>;
  /** One for each lane. */
  counts(): Promise<LaneCount[]>;
}

export interface LaneCount {
  lane: Lane;
  waiting: number;
  /** Those of the waiting whose time has come. */
  due: number;
  active: number;
}

export interface Lease {
  payload: unknown;
  /** 1 at the first delivery, and one more at each later one. */
  number: number;
  /** How often the job was given back with `retry`. */
  retries: number;
  /** Aborted when the lease is lost, or when the worker's grace period ends. */
  signal: AbortSignal;
  /** Writes a part of the job's result. Like `finish`, it waits long for a store that is locked, full or away. */
  write<Result>(work: (tables: Tables) => Promise<Result>, options?: WriteOptions): Promise<Result>;
  /** Ends the job and does `work` in one transaction. False, with nothing done, when the lease was lost. */
  finish(work?: (tables: Tables) => Promise<void>): Promise<boolean>;
  /** Gives the job back, to be delivered again after the delay, and does `work` in the same transaction. */
  retry(delayMs: number, work?: (tables: Tables) => Promise<void>): Promise<boolean>;
}

export interface WorkOptions {
  lane: Lane;
  concurrency: number;
  agents?: string[];
}

export interface Queue {
  /**
   * A handler that returns finishes its job, unless its signal was aborted. One that throws has it delivered again
   * after a growing delay. A dead worker's jobs are delivered again: at once on its own machine, else within 30 s.
   */
  work(options: WorkOptions, handler: (lease: Lease) => Promise<void>): Promise<Worker>;
}

export interface WriteOptions {
  /**
   * It means nothing until a later write follows, so it need not wait for the disk. Writes reach the disk in order, and
   * only a power cut before the next one can lose it.
   */
  preliminary?: boolean;
}
