import { sql } from "kysely";
import { isAlive } from "../owner.ts";
import type { Lane, NewJob } from "../queue.ts";
import type { Session, Transaction } from "../session.ts";
import type { Backlog, Claim, JobRef } from "./backlog.ts";

interface TableOptions {
  session: Session;
  home: string;
  owner: string | undefined;
  localRun: string | undefined;
}

/** Jobs in our own table. All who work them share a home, so a lease lasts exactly as long as its owner's lock. */
export function tableBacklog({ session, home, owner, localRun = "" }: TableOptions): Backlog {
  return {
    jobs: tableJobs(localRun),

    async add({ db, now }: Transaction, job: NewJob): Promise<void> {
      await db
        .insertInto("jobs")
        .values({
          lane: job.lane,
          local_run: localRun,
          repository: job.repository,
          key: job.key ?? null,
          serial: job.serial ?? null,
          agent: job.agent ?? null,
          urgent: job.urgent ? 1 : 0,
          due_ms: job.notBefore?.getTime() ?? now(),
          payload: JSON.stringify(job.payload ?? null),
        })
        .execute();
    },

    async pin({ db }: Transaction, { id }: JobRef): Promise<boolean> {
      const pinned = db.updateTable("jobs").set({ lease: sql`lease` });
      const { numUpdatedRows } = await pinned
        .where("id", "=", id)
        .where("holder", "is", null)
        .executeTakeFirstOrThrow();
      return numUpdatedRows === 1n;
    },

    promote: async ({ db }, { id }, { urgent, dueMs, payload }) => {
      const fields = { urgent: urgent ? 1 : 0, due_ms: dueMs, payload: JSON.stringify(payload ?? null) };
      await db.updateTable("jobs").set(fields).where("id", "=", id).execute();
    },

    async take({ db }: Transaction, { id }: JobRef, holder: string): Promise<Claim | null> {
      const row = await db
        .updateTable("jobs")
        .set({ holder, lease: sql`lease + 1` })
        .where("id", "=", id)
        .where("holder", "is", null)
        .returning(["payload", "lease", "retries"])
        .executeTakeFirst();
      if (!row) return null;
      const stillHeld = sql<boolean>`id = ${id} and lease = ${row.lease} and holder is not null`;
      return {
        payload: JSON.parse(row.payload),
        number: row.lease,
        retries: row.retries,
        remove: async ({ db }) => {
          const { numDeletedRows } = await db.deleteFrom("jobs").where(stillHeld).executeTakeFirstOrThrow();
          return numDeletedRows === 1n;
        },
        giveBack: async ({ db, now }, { delayMs, retries }) => {
          const waiting = db.updateTable("jobs").set({ holder: null, retries, due_ms: sql`${now()} + ${delayMs}` });
          return (await waiting.where(stillHeld).executeTakeFirstOrThrow()).numUpdatedRows === 1n;
        },
      };
    },

    async reclaim(lane: Lane): Promise<void> {
      const active = sql<boolean>`lane = ${lane} and local_run = ${localRun} and holder is not null`;
      const holders = await session.db.selectFrom("jobs").select("holder").distinct().where(active).execute();
      for (const { holder } of holders) {
        if (holder === null || holder === owner || isAlive(home, holder)) continue;
        await session.write(async ({ db, announce }) => {
          await db.updateTable("jobs").set({ holder: null }).where(active).where("holder", "=", holder).execute();
          announce({ lane });
        });
      }
    },
  };
}

/** The jobs of one local run, of none (`""`), or all. */
export function tableJobs(localRun?: string): Backlog["jobs"] {
  return sql`(select id, lane, repository, key, serial, agent, urgent, due_ms, retries,
    holder is null as waiting, holder is not null as active
    from jobs ${localRun === undefined ? sql`` : sql`where local_run = ${localRun}`})`;
}
