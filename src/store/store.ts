import type { Jobs, Queue } from "./queue.ts";

/** Everything that outlives a process. SQLite and PostgreSQL look the same from here. */
export interface Store extends Tables {
  /**
   * Use only the handle that `work` is given: the outer one would deadlock on SQLite. When PostgreSQL restarts or
   * meets a deadlock, `work` is rolled back and called again, so it must change nothing but the store.
   */
  transaction<Result>(work: (tables: Tables) => Promise<Result>): Promise<Result>;
  /** The workers' side of the jobs that belong to servers and runners, or to one local run. */
  queue(localRun?: string): Queue;
  /** Calls back after a transaction that added events has committed, here or elsewhere. It may repeat itself. */
  onRunChanged(listener: (run: string) => void): Disposable;
  /** For this long, this process's workers rest after starting each job, which leaves its time to something else. */
  slowWorkers(forMs: number): void;
  /** Deletes what has expired. */
  sweep(options: SweepOptions): Promise<Swept>;
  /** Also stops its workers, with no grace period. */
  close(): Promise<void>;
}

export interface SweepOptions {
  /** Counted from a run's seal. */
  retentionMs: number;
  now?: Date;
}

export interface Swept {
  blobs: number;
  logChunks: number;
  deliveries: number;
}

/** The kind of record, keyed by a run's id, that says its work is published and no open pull request needs it. */
export const releasedKind = "released";

export interface Tables {
  runs: RunTable;
  events: EventTable;
  blobs: BlobTable;
  logs: LogTable;
  records: RecordTable;
  deliveries: DeliveryTable;
  runners: RunnerTable;
  spend: SpendTable;
  cooldowns: CooldownTable;
  jobs: Jobs;
}

/** An index of the runs; their events are the truth. */
export interface RunRow {
  id: string;
  forge: "github" | "local";
  repository: string;
  issue: number | null;
  pull: number | null;
  branch: string;
  parent: string | null;
  title: string;
  status: string;
  costUsd: number | null;
  /** The forge's private address for the run, such as an installation or a path. It never reaches the log. */
  target: unknown;
  /** Until it is sealed, no other run may have the same `exclusive` key. */
  exclusive: string | null;
  createdAt: string;
  sealedAt: string | null;
}

export interface RunFilter {
  repository?: string;
  issue?: number;
  pull?: number;
  branch?: string;
  forge?: RunRow["forge"];
  sealed?: boolean;
  /** Only runs older than this one. */
  before?: string;
  limit?: number;
}

export interface RunTable {
  /** False when the id is taken, or an unsealed run has the same `exclusive` key. */
  insert(run: RunRow): Promise<boolean>;
  get(id: string): Promise<RunRow | null>;
  /** Inside a transaction: makes other writers of this run wait until it ends. */
  lock(id: string): Promise<void>;
  update(id: string, fields: Partial<Pick<RunRow, "status" | "costUsd" | "sealedAt" | "pull">>): Promise<void>;
  /** Newest first. */
  list(filter?: RunFilter): Promise<RunRow[]>;
  /** Inside a transaction, it also makes other sealers of this repository wait. */
  lastSealed(repository: string): Promise<RunRow | null>;
  countByStatus(): Promise<{ repository: string; status: string; count: number }[]>;
}

/** A run's audit log, line by line. */
export interface EventTable {
  append(run: string, firstSeq: number, lines: string[]): Promise<void>;
  read(run: string, fromSeq?: number): Promise<string[]>;
  last(run: string): Promise<string | null>;
}

/** `output` and `work` expire after `retention`, but not before their run is released. `record` never does. */
export type BlobKind = "output" | "work" | "record";

export interface BlobTable {
  /** Gives the content's SHA-256. Text must be masked first. */
  put(run: string, kind: BlobKind, content: string | Uint8Array): Promise<string>;
  get(digest: string): Promise<Buffer | null>;
}

/** What agents and gates print while they run, for those who watch. */
export interface LogTable {
  append(run: string, work: string, text: string): Promise<void>;
  /** In order, after the chunk with this id. At most 1,000 chunks of 8,192 characters: read on until none comes. */
  read(run: string, options?: { work?: string; after?: number; limit?: number }): Promise<LogChunk[]>;
}

export interface LogChunk {
  id: number;
  work: string;
  text: string;
}

/** Small JSON documents, such as what has been delivered to GitHub. Their owners parse them. */
export interface RecordTable {
  /** Null when there is none. */
  get(kind: string, key: string): Promise<unknown>;
  put(kind: string, key: string, value: unknown): Promise<void>;
  /**
   * Stores what `change` makes of the value (null when there is none), and returns that. Other updates of the record
   * wait until the transaction ends. `change` may be called again, like any transaction's work.
   */
  update<Value>(kind: string, key: string, change: (value: unknown) => Value): Promise<Value>;
  delete(kind: string, key: string): Promise<void>;
  /** In the order of their keys. */
  list(kind: string, keyPrefix?: string): Promise<{ key: string; value: unknown }[]>;
}

export interface DeliveryTable {
  /** False when it was seen before. */
  add(guid: string): Promise<boolean>;
  has(guid: string): Promise<boolean>;
}

export interface RunnerRow {
  id: string;
  name: string;
  /** Its usable agents, in the order that `auto` prefers. */
  agents: string[];
  sandbox: string;
  maxAgents: number;
  maxGates: number;
  seenAt: string;
}

export interface RunnerTable {
  announce(runner: Omit<RunnerRow, "seenAt">): Promise<void>;
  leave(id: string): Promise<void>;
  /** Those that announced themselves in the last 30 s. */
  live(): Promise<RunnerRow[]>;
}

export interface SpendRow {
  run: string;
  work: string;
  /** The lease under which the agent was launched. */
  lease: number;
  repository: string;
  agent: string;
  usd: number;
}

/** Money as it is spent, before any attempt has ended. Days are UTC. */
export interface SpendTable {
  /** Sets the running total of one launch. */
  set(spend: SpendRow): Promise<void>;
  total(filter: { run?: string; work?: string; repository?: string; day?: string }): Promise<number>;
  summary(sinceDay: string): Promise<{ day: string; repository: string; agent: string; usd: number }[]>;
}

/** When a rate-limited agent may be tried again, shared by all runs. */
export interface CooldownTable {
  /** Never shortens one. */
  set(agent: string, until: string): Promise<void>;
  /** Null when there is none or it is over. */
  get(agent: string): Promise<string | null>;
}
