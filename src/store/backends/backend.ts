import type { Log } from "../../util/log.ts";
import type { Changes } from "../changes.ts";
import type { Backlog } from "../queues/backlog.ts";
import type { Change, Session, Transaction } from "../session.ts";

/** How the processes that share a store hear of each other, and where their common jobs are kept. */
export interface Backend {
  /** Absent when those jobs are in our own table. */
  backlog?: Backlog;
  /** Called in the transaction that made the changes. */
  broadcast?(transaction: Transaction, changes: Change[]): Promise<void>;
  close(): Promise<void>;
}

export interface BackendContext {
  session: Session;
  changes: Changes;
  home: string;
  log: Log;
}
