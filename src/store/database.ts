import assert from "node:assert/strict";
import {
  type CompiledQuery,
  type DatabaseConnection,
  type DialectAdapter,
  type Driver,
  Kysely,
  type QueryCompiler,
  type QueryResult,
  type RawBuilder,
  sql,
} from "kysely";
import { UserError } from "../util/errors.ts";
import type { Lane } from "./jobs.ts";
import type { Schema } from "./schema.ts";

/** All that differs between SQLite and PostgreSQL. */
export interface Database {
  kind: "sqlite" | "postgres";
  /** Names the store in messages. It holds no password. */
  name: string;
  adapter: DialectAdapter;
  compiler: QueryCompiler;
  /** Milliseconds since 1970, by a clock that all processes on the store share. */
  now(): RawBuilder<number>;
  read: Execute;
  transaction<Result>(work: (execute: Execute) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

export type Execute = (sql: string, parameters: readonly unknown[]) => Promise<Rows>;

export interface Rows {
  rows: Record<string, unknown>[];
  changed: number;
}

/** The store is locked, full or unreachable. This is an infrastructure error, so a retry may succeed. */
export class StoreUnavailable extends UserError {
  override readonly name: string = "StoreUnavailable";
}

export function errorCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

/** How tables and queues reach the database, inside a transaction or outside one. */
export interface Session {
  db: Kysely<Schema>;
  now(): RawBuilder<number>;
  execute: Execute;
  /** Every write goes through this. It joins the transaction that is open, or starts one. */
  write<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result>;
}

export interface Transaction extends Session {
  /** Takes an advisory lock until the transaction ends. */
  lock(name: string, mode?: "exclusive" | "shared"): Promise<void>;
  /** Notifies listeners once the transaction has committed. */
  announce(change: Change): void;
}

export type Change = { run: string } | { lane: Lane };

interface CommitHooks {
  beforeCommit(transaction: Transaction, changes: Change[]): Promise<void>;
  afterCommit(changes: Change[]): void;
}

export function openSession(database: Database, hooks?: CommitHooks): Session {
  async function write<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const done = await database.transaction(async (execute) => {
      const announced = new Map<string, Change>();
      const transaction: Transaction = {
        db: createKysely(database, execute),
        now: database.now,
        execute,
        write: (inner) => inner(transaction),
        announce: (change) => announced.set(JSON.stringify(change), change),
        async lock(name: string, mode: "exclusive" | "shared" = "exclusive"): Promise<void> {
          // SQLite has one writer at a time anyway.
          if (database.kind === "sqlite") return;
          const take = sql.raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
          await sql`select ${take}(hashtextextended(${name}, 0))`.execute(transaction.db);
        },
      };
      const result = await work(transaction);
      const changes = [...announced.values()];
      await hooks?.beforeCommit(transaction, changes);
      return { result, changes };
    });
    hooks?.afterCommit(done.changes);
    return done.result;
  }
  return { db: createKysely(database, database.read), now: database.now, execute: database.read, write };
}

export async function readClock({ db, now }: Session): Promise<number> {
  return (await db.selectNoFrom(now().as("ms")).executeTakeFirstOrThrow()).ms;
}

/** Kysely only builds the SQL and hands it to `execute`. The database begins and ends transactions. */
function createKysely(database: Database, execute: Execute): Kysely<Schema> {
  const connection: DatabaseConnection = {
    async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
      const stored = parameters.map((value) => (typeof value === "string" ? escapeText(value) : value));
      const { rows, changed } = await execute(sql, stored);
      for (const row of rows) {
        for (const [column, value] of Object.entries(row))
          if (typeof value === "string") row[column] = unescapeText(value);
      }
      return { rows: rows as Row[], numAffectedRows: BigInt(changed) };
    },
    streamQuery: unused,
  };
  const driver: Driver = {
    init: noop,
    acquireConnection: async () => connection,
    releaseConnection: noop,
    destroy: noop,
    beginTransaction: unused,
    commitTransaction: unused,
    rollbackTransaction: unused,
  };
  return new Kysely({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => database.adapter,
      createQueryCompiler: () => database.compiler,
      createIntrospector: unused,
    },
  });
}

/** PostgreSQL refuses NUL in text, and libsql truncates text there. This escape keeps order and prefixes. */
export function escapeText(text: string): string {
  return text.replaceAll("\x01", "\x01\x02").replaceAll("\0", "\x01\x01");
}

function unescapeText(text: string): string {
  return text.replaceAll("\x01\x01", "\0").replaceAll("\x01\x02", "\x01");
}

async function noop(): Promise<void> {}

function unused(): never {
  assert.fail("The store does not use this part of Kysely.");
}
