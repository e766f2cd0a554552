import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { SqliteAdapter, SqliteQueryCompiler, sql } from "kysely";
import type Sqlite from "libsql";
import { messageOf, UserError } from "../../util/errors.ts";
import { formatDuration } from "../../util/text.ts";
import type { WriteOptions } from "../queue.ts";
import { codeOf, type Engine, type Execute, type Rows, StoreUnavailable } from "./engine.ts";
import { isBusy, openSqliteFile } from "./sqlite-file.ts";

const mostCachedStatements = 300;

export async function openSqlite(path: string, waitMs: number): Promise<Engine> {
  const file = openSqliteFile(path);
  const statements = new Map<string, { statement: Sqlite.Statement; reads: boolean }>();
  let lastTurn: Promise<unknown> = Promise.resolve();

  /** There is one connection, so its users take turns. Time spent in line counts towards the wait for a lock. */
  function inTurn<Result>(work: (deadline: number) => Promise<Result>): Promise<Result> {
    const deadline = performance.now() + waitMs;
    const turn = lastTurn.then(() => work(deadline));
    lastTurn = turn.catch(() => {});
    return turn;
  }

  /** SQLite's own wait for a lock would stop the event loop. */
  async function patiently<Result>(deadline: number, step: () => Result): Promise<Result> {
    for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, 20)) {
      assert(file.open, "The store is closed.");
      try {
        return step();
      } catch (error) {
        if (!isBusy(error) || performance.now() > deadline) throw explained(error, path, waitMs);
      }
      await sleep(pauseMs * (0.5 + Math.random()));
    }
  }

  function run(text: string, parameters: readonly unknown[]): Rows {
    let cached = statements.get(text);
    if (!cached) {
      if (statements.size >= mostCachedStatements) statements.clear();
      const statement = file.prepare(text);
      cached = { statement, reads: statement.reader };
      statements.set(text, cached);
    }
    if (cached.reads) return { rows: cached.statement.all(parameters) as Rows["rows"], changed: 0 };
    return { rows: [], changed: cached.statement.run(parameters).changes };
  }

  async function transact<Result>(
    deadline: number,
    work: (execute: Execute) => Promise<Result>,
    { preliminary }: WriteOptions = {},
  ): Promise<Result> {
    // The lock is taken here, never by a prepared statement: libsql leaves one that met a lock half run, and later
    // commits then fail.
    await patiently(deadline, () =>
      file.exec(`pragma synchronous = ${preliminary ? "normal" : "full"}; begin immediate`),
    );
    let ended = false;
    try {
      const result = await work((text, parameters) =>
        patiently(0, () => {
          // SQLite rolls back by itself when the disk is full. What follows must not be committed alone.
          assert(!ended && file.inTransaction, "The transaction has ended.");
          return run(text, parameters);
        }),
      );
      await patiently(0, () => file.exec("commit"));
      return result;
    } finally {
      ended = true;
      if (file.inTransaction) file.exec("rollback");
    }
  }

  async function close(): Promise<void> {
    if (!file.open) return;
    try {
      // libsql keeps the file open until its statements are collected, so it would not do this by itself.
      file.exec("pragma wal_checkpoint(truncate)");
    } catch {
      // The write-ahead log stays, and the next process reads it.
    }
    statements.clear();
    file.close();
  }

  const settings = "pragma journal_mode = wal; pragma journal_size_limit = 16777216";
  await inTurn((deadline) => patiently(deadline, () => file.exec(settings))).catch((error: unknown) => {
    file.close();
    throw error;
  });
  return {
    kind: "sqlite",
    name: path,
    adapter: new SqliteAdapter(),
    compiler: new SqliteQueryCompiler(),
    now: () => sql`${Date.now()}`,
    read: (text, parameters) => inTurn((deadline) => patiently(deadline, () => run(text, parameters))),
    transaction: (work, options) => inTurn((deadline) => transact(deadline, work, options)),
    close: () => inTurn(close),
  };
}

function explained(error: unknown, path: string, waitMs: number): unknown {
  const options = { cause: error };
  if (isBusy(error)) {
    const cause = `Another process has kept the store ${path} locked for ${formatDuration(waitMs)}.`;
    return new StoreUnavailable({ cause, remedy: "Let it finish or end it, then try again." }, options);
  }
  if (/^SQLITE_(FULL|IOERR)/.test(codeOf(error))) {
    const cause = `The disk that holds the store ${path} is full or failing (${messageOf(error)}).`;
    return new StoreUnavailable({ cause, remedy: "Free some space there. What was stored before is intact." }, options);
  }
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error))) {
    const cause = `The store ${path} is damaged (${messageOf(error)}).`;
    return new UserError({ cause, remedy: "Restore it from a back-up, or move it away to start afresh." }, options);
  }
  if (/^SQLITE_(READONLY|CANTOPEN|PERM)/.test(codeOf(error))) {
    const cause = `The store ${path} cannot be written (${messageOf(error)}).`;
    return new UserError({ cause, remedy: "Run Divisi as the user who owns it and its folder." }, options);
  }
  return error;
}
