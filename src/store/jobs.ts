/**
 * Runners process `agents` and `gates`. The server processes `control` (facts, merges, waits), `inbox` (webhooks)
 * and `forge` (what is written to GitHub or to a local repository).
 */
export const lanes = ["agents", "gates", "control", "inbox", "forge"] as const;
export type Lane = (typeof lanes)[number];

export interface NewJob {
  lane: Lane;
  /** JSON with no path of any host. */
  payload: unknown;
  /** Repositories are served round-robin. */
  repository: string;
  /**
   * A job is not added while one with the same key waits in its lane. An active job does not count. If the new job is
   * more urgent or due sooner, the waiting one gets its urgency, time and payload; but only an urgent job shortens a
   * retry's delay.
   */
  key?: string;
  /** Jobs that share this, their lane and their agent run one at a time. The oldest that is due goes first. */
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
  /** The waiting jobs whose delay has passed. */
  due: number;
  active: number;
}
