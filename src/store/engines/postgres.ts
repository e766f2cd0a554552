import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { PostgresAdapter, PostgresQueryCompiler, sql } from "kysely";
import pg from "pg";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Engine, Execute, Rows } from "./engine.ts";
import { describeDatabase, explained, isPassing } from "./postgres-errors.ts";

const warnAtPauseMs = 640;
const nowSql = "floor(extract(epoch from statement_timestamp()) * 1000)::bigint";

/** For every connection to the database, pg-boss's included. */
export function connectionSettings(url: string): pg.PoolConfig & { connectionString: string } {
  return {
    connectionString: url,
    application_name: "divisi",
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    query_timeout: 120_000,
    // A process that freezes inside a transaction must not keep its locks.
    idle_in_transaction_session_timeout: 15_000,
  };
}

export function openPostgres(url: string, waitMs: number, log: Log): Engine {
  const name = describeDatabase(url);
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  // A queue's statistics mostly say that it is empty. In a burst, the planner would then read all of it for one job.
  const onConnect = (client: pg.ClientBase): Promise<unknown> => client.query("set enable_bitmapscan = off");
  const pool = new pg.Pool({ ...connectionSettings(url), types, max: 10, onConnect });
  // Without these listeners, a database that restarts would end the process.
  pool.on("error", (error) => log.debug({ error: error.message }, "An idle database connection was lost."));
  pool.on("connect", (client) => client.on("error", () => {}));
  const answeredCommits: string[] = [];

  /** Tries again while the fault is one that passes, such as a restart. */
  async function patiently<Result>(step: () => Promise<Result>): Promise<Result> {
    let deadline: number | undefined;
    for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 2, 1000)) {
      try {
        return await step();
      } catch (error) {
        if (!(error instanceof DatabaseFault)) throw error;
        deadline ??= performance.now() + waitMs;
        if (!isPassing(error.cause) || performance.now() > deadline) throw explained(error.cause, name, waitMs);
        if (pauseMs === warnAtPauseMs) log.warn({ database: name, error: error.message }, "Waiting for the database.");
      }
      await sleep(pauseMs * (0.5 + Math.random()));
    }
  }

  function read(text: string, parameters: readonly unknown[]): Promise<Rows> {
    return patiently(() => query(pool, text, parameters));
  }

  /**
   * When the connection breaks during a commit, the transaction's row in `commits` tells whether it took effect. This
   * insert waits for one that is still under way. `pg_xact_status` would not do: ids are used again after a crash.
   */
  async function hasCommitted(id: string): Promise<boolean> {
    const ask = `insert into commits values ($1, false, ${nowSql}) on conflict (id) do update set id = $1 returning took_effect`;
    return (await read(ask, [id])).rows[0]?.took_effect === true;
  }

  async function transact<Result>(work: (execute: Execute) => Promise<Result>): Promise<Result> {
    const client = await pool.connect().catch(asFault);
    let ended = false;
    let fault: unknown;
    let uncertain: { id: string; result: Result } | undefined;
    try {
      await query(client, "begin", []);
      const result = await work(async (text, parameters) => {
        assert(!ended, "The transaction has ended.");
        return query(client, text, parameters).catch((error: unknown) => {
          fault ??= error;
          throw error;
        });
      });
      ended = true;
      // PostgreSQL would answer the commit with a silent rollback.
      if (fault) throw fault;
      const id = randomUUID();
      const mark = `with answered as (delete from commits where id = any($2)) insert into commits values ($1, true, ${nowSql})`;
      await query(client, mark, [id, answeredCommits.splice(0)]);
      uncertain = { id, result };
      await query(client, "commit", []);
      answeredCommits.push(id);
      client.release();
      return result;
    } catch (error) {
      ended = true;
      const isBroken = await client.query("rollback").then(
        () => false,
        () => true,
      );
      client.release(isBroken);
      if (uncertain && (await hasCommitted(uncertain.id))) return uncertain.result;
      throw fault ?? error;
    }
  }

  return {
    kind: "postgres",
    name,
    adapter: new PostgresAdapter(),
    compiler: new PostgresQueryCompiler(),
    now: () => sql.raw(nowSql),
    read,
    transaction: (work) => patiently(() => transact(work)),
    close: async () => (pool.ending ? undefined : pool.end()),
  };
}

/** Tells what the database did wrong from what a transaction's own work threw. */
class DatabaseFault extends Error {}

function asFault(error: unknown): never {
  throw new DatabaseFault(messageOf(error), { cause: error });
}

async function query(on: pg.Pool | pg.PoolClient, text: string, parameters: readonly unknown[]): Promise<Rows> {
  const { rows, rowCount } = await on.query(text, [...parameters]).catch(asFault);
  return { rows, changed: rowCount ?? 0 };
}
