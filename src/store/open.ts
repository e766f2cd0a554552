import assert from "node:assert/strict";
import { join } from "node:path";
import { type Log, silentLog } from "../util/log.ts";
import type { Worker } from "../util/workers.ts";
import type { Backend, BackendContext } from "./backends/backend.ts";
import { sqliteBackend } from "./backends/sqlite.ts";
import { openChanges } from "./changes.ts";
import type { Engine } from "./engines/engine.ts";
import { openSqlite } from "./engines/sqlite.ts";
import { migrate } from "./migrations.ts";
import type { Backlog } from "./queues/backlog.ts";
import { countJobs } from "./queues/counts.ts";
import { send } from "./queues/send.ts";
import { tableBacklog, tableJobs } from "./queues/table.ts";
import { startWorker } from "./queues/worker.ts";
import { sweep } from "./retention.ts";
import { openSession, type Session } from "./session.ts";
import type { Store, Tables } from "./store.ts";
import { blobTable } from "./tables/blobs.ts";
import { cooldownTable } from "./tables/cooldowns.ts";
import { deliveryTable } from "./tables/deliveries.ts";
import { eventTable } from "./tables/events.ts";
import { logTable } from "./tables/logs.ts";
import { recordTable } from "./tables/records.ts";
import { runnerTable } from "./tables/runners.ts";
import { runTable } from "./tables/runs.ts";
import { spendTable } from "./tables/spend.ts";

export interface StoreOptions {
  home: string;
  /** PostgreSQL's address. Without it, the store is a SQLite file in `home`. */
  databaseUrl?: string | null;
  /** The id from `becomeOwner`. Only a process that works jobs needs one. */
  owner?: string;
  log?: Log;
  /** How long a locked or unreachable store is waited for, before `StoreUnavailable` is thrown. */
  waitMs?: number;
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { engine, openBackend } = await connect(options);
  try {
    await migrate(engine);
    return await assemble(engine, openBackend, options);
  } catch (error) {
    await engine.close();
    throw error;
  }
}

type OpenBackend = (context: BackendContext) => Promise<Backend>;

async function connect(options: StoreOptions): Promise<{ engine: Engine; openBackend: OpenBackend }> {
  const { home, databaseUrl, log = silentLog, waitMs = 30_000 } = options;
  if (!databaseUrl) return { engine: await openSqlite(join(home, "store.db"), waitMs), openBackend: sqliteBackend };
  const { openPostgres } = await import("./engines/postgres.ts");
  const { postgresBackend } = await import("./backends/postgres.ts");
  return {
    engine: openPostgres(databaseUrl, waitMs, log),
    openBackend: (context) => postgresBackend(databaseUrl, context),
  };
}

async function assemble(
  engine: Engine,
  openBackend: OpenBackend,
  { home, owner, log = silentLog }: StoreOptions,
): Promise<Store> {
  const changes = await openChanges(openSession(engine), log);
  let backend: Backend | undefined;
  const session = openSession(engine, {
    beforeCommit: async (transaction, made) => backend?.broadcast?.(transaction, made),
    afterCommit: (made) => made.forEach(changes.tell),
  });
  backend = await openBackend({ session, changes, home, log });
  const shared = backend.backlog;
  const workers = new Set<Worker>();
  let slowUntil = 0;
  const isSlowed = (): boolean => performance.now() < slowUntil;

  function backlogOf(localRun: string | undefined): Backlog {
    return shared && localRun === undefined ? shared : tableBacklog({ session, home, owner, localRun });
  }

  function tablesOf(within: Session): Tables {
    return {
      runs: runTable(within),
      events: eventTable(within),
      blobs: blobTable(within),
      logs: logTable(within),
      records: recordTable(within),
      deliveries: deliveryTable(within),
      runners: runnerTable(within),
      spend: spendTable(within),
      cooldowns: cooldownTable(within),
      jobs: {
        send: (job) => within.write((transaction) => send(transaction, backlogOf(job.localRun), job)),
        counts: () => countJobs(within, shared ? [tableJobs(), shared.jobs] : [tableJobs()]),
      },
    };
  }

  return {
    ...tablesOf(session),
    transaction: (work) => session.write((transaction) => work(tablesOf(transaction))),
    queue: (localRun) => ({
      work: async (options, handler) => {
        assert(owner !== undefined, "Only a store that was opened with an owner can work jobs.");
        const context = { session, tablesOf, backlog: backlogOf(localRun), changes, owner, log, isSlowed };
        const worker = await startWorker(context, options, handler);
        workers.add(worker);
        return worker;
      },
    }),
    onRunChanged: (listener) =>
      changes.listen((change) => {
        if (change !== "elsewhere" && "run" in change) listener(change.run);
      }),
    slowWorkers(forMs: number): void {
      slowUntil = performance.now() + forMs;
    },
    sweep: (options) => sweep(session, options),
    async close(): Promise<void> {
      await Promise.all([...workers].map((worker) => worker.stop(0)));
      await backend.close();
      await engine.close();
    },
  };
}
