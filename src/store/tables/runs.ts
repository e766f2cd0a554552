import { type Selectable, sql } from "kysely";
import type { Schema } from "../schema.ts";
import type { Session } from "../session.ts";
import type { RunFilter, RunRow, RunTable } from "../store.ts";

export function runTable({ db, write }: Session): RunTable {
  return {
    insert: ({ costUsd, target, exclusive, createdAt, sealedAt, ...run }) =>
      write(async (transaction) => {
        const { numInsertedOrUpdatedRows } = await transaction.db
          .insertInto("runs")
          .values({
            id: run.id,
            forge: run.forge,
            repository: run.repository,
            issue: run.issue,
            pull: run.pull,
            branch: run.branch,
            parent: run.parent,
            title: run.title,
            status: run.status,
            cost_usd: costUsd,
            target: JSON.stringify(target ?? null),
            exclusive_key: exclusive,
            created_at: createdAt,
            sealed_at: sealedAt,
          })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirstOrThrow();
        return numInsertedOrUpdatedRows === 1n;
      }),

    async get(id: string): Promise<RunRow | null> {
      const row = await db.selectFrom("runs").selectAll().where("id", "=", id).executeTakeFirst();
      return row ? toRun(row) : null;
    },

    lock: (id) => write((transaction) => transaction.lock(`run:${id}`)),

    async update(id: string, { status, costUsd, sealedAt, pull }: Parameters<RunTable["update"]>[1]): Promise<void> {
      const fields = { status, cost_usd: costUsd, sealed_at: sealedAt, pull };
      if (Object.values(fields).every((value) => value === undefined)) return;
      const sealOrder = sql<number>`case when sealed_at is not null then seal_order
        else (select max(seal_order) + 1 from runs as other where other.repository = runs.repository) end`;
      await write((transaction) =>
        transaction.db
          .updateTable("runs")
          .set({ ...fields, seal_order: sealedAt ? sealOrder : undefined })
          .where("id", "=", id)
          .execute(),
      );
    },

    async list(filter: RunFilter = {}): Promise<RunRow[]> {
      let query = db.selectFrom("runs").selectAll().orderBy("created_at", "desc").orderBy("id", "desc");
      for (const column of ["repository", "issue", "pull", "branch", "forge"] as const) {
        const value = filter[column];
        if (value !== undefined) query = query.where(column, "=", value);
      }
      if (filter.sealed !== undefined) query = query.where("sealed_at", filter.sealed ? "is not" : "is", null);
      if (filter.before !== undefined) {
        query = query.where(
          sql<boolean>`(created_at, id) < (select created_at, id from runs where id = ${filter.before})`,
        );
      }
      if (filter.limit !== undefined) query = query.limit(Math.max(0, Math.trunc(filter.limit)));
      return (await query.execute()).map(toRun);
    },

    lastSealed: (repository) =>
      write(async (transaction) => {
        await transaction.lock(`seal:${repository}`);
        const row = await transaction.db
          .selectFrom("runs")
          .selectAll()
          .where("repository", "=", repository)
          .where("sealed_at", "is not", null)
          .orderBy("seal_order", "desc")
          .orderBy("sealed_at", "desc")
          .limit(1)
          .executeTakeFirst();
        return row ? toRun(row) : null;
      }),

    countByStatus: () =>
      db
        .selectFrom("runs")
        .select(["repository", "status", db.fn.countAll<number>().as("count")])
        .groupBy(["repository", "status"])
        .orderBy("repository")
        .orderBy("status")
        .execute(),
  };
}

function toRun(row: Selectable<Schema["runs"]>): RunRow {
  const { cost_usd, target, exclusive_key, created_at, sealed_at, seal_order: _, ...same } = row;
  return {
    ...same,
    costUsd: cost_usd,
    target: JSON.parse(target),
    exclusive: exclusive_key,
    createdAt: created_at,
    sealedAt: sealed_at,
  };
}
