import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Engine, Execute } from "./engines/engine.ts";
import { queriesOver } from "./engines/queries.ts";
import type { Lane, WriteOptions } from "./queue.ts";
import type { Schema } from "./schema.ts";

/** How tables and queues reach the database, inside a transaction or outside one. */
export interface Session {
  db: Kysely<Schema>;
  now(): RawBuilder<number>;
  /** Every write goes through this. It joins the transaction that is under way, or makes one. */
  write<Result>(work: (transaction: Transaction) => Promise<Result>, options?: WriteOptions): Promise<Result>;
}

export interface Transaction extends Session {
  execute: Execute;
  /** Others who ask for this name wait until the transaction ends. Those who share it wait only for the rest. */
  lock(name: string, mode?: "alone" | "shared"): Promise<void>;
  /** Tells listeners, once the transaction has committed. */
  announce(change: Change): void;
}

export type Change = { run: string } | { lane: Lane };

export interface Announcer {
  beforeCommit(transaction: Transaction, changes: Change[]): Promise<void>;
  afterCommit(changes: Change[]): void;
}

export function openSession(engine: Engine, announcer?: Announcer): Session {
  async function write<Result>(
    work: (transaction: Transaction) => Promise<Result>,
    options?: WriteOptions,
  ): Promise<Result> {
    const done = await engine.transaction(async (execute) => {
      const announced = new Map<string, Change>();
      const transaction: Transaction = {
        db: queriesOver(engine, execute),
        now: engine.now,
        execute,
        write: (inner) => inner(transaction),
        announce: (change) => announced.set(JSON.stringify(change), change),
        async lock(name: string, mode: "alone" | "shared" = "alone"): Promise<void> {
          // SQLite has one writer at a time as it is.
          if (engine.kind === "sqlite") return;
          const take = sql.raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
          await sql`select ${take}(hashtextextended(${name}, 0))`.execute(transaction.db);
        },
      };
      const result = await work(transaction);
      const changes = [...announced.values()];
      await announcer?.beforeCommit(transaction, changes);
      return { result, changes };
    }, options);
    announcer?.afterCommit(done.changes);
    return done.result;
  }
  return { db: queriesOver(engine, engine.read), now: engine.now, write };
}
