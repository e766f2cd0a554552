import { type RawBuilder, sql } from "kysely";
import type { PgBoss } from "pg-boss";
import { LANES } from "../queue.ts";
import type { Session } from "../session.ts";
import type { Backlog, JobRef } from "./backlog.ts";

// How a job lies in pg-boss's table: the lane is its queue, the repository its group, the agent the group's tier and
// `serial` its singleton key. Its priority holds both its id and whether it is urgent.

export const MAX_PRIORITY = 2 ** 31 - 1;

const ID = `(case when priority < 0 then -priority else ${MAX_PRIORITY} - priority end)`;
const URGENT = "((priority >= 0)::int)";
const REPOSITORY = 'group_id collate "C"';
const KEY = "(data ->> 'key')";
const DUE_MS = "(floor(date_part('epoch', start_after at time zone 'UTC') * 1000)::bigint)";
const WAITING = "state < 'active' and not blocked";

export const bossJobs: Backlog["jobs"] = sql.raw(`(select ${ID} as id, name as lane, ${REPOSITORY} as repository,
  ${KEY} as key, singleton_key as serial, group_tier as agent, ${URGENT} as urgent, ${DUE_MS} as due_ms,
  (data -> 'retries')::int as retries, ${WAITING} as waiting, state = 'active' as active from pgboss.job)`);

/** Without these, choosing one job reads all that wait. */
const INDEXES = {
  divisi_jobs_by_turn: `${URGENT} desc, ${REPOSITORY}, ${ID}`,
  divisi_jobs_by_due: DUE_MS,
  divisi_jobs_by_key: `${KEY}, ${URGENT} desc, ${DUE_MS}`,
  divisi_jobs_by_serial: `singleton_key, ${URGENT} desc, ${ID}`,
};

/** Makes a queue for each lane, in which only a missing heartbeat ends a lease and no job is ever given up. */
export async function createLanes(boss: PgBoss, session: Session): Promise<void> {
  for (const lane of LANES) {
    await boss.createQueue(lane, {
      heartbeatSeconds: 15,
      expireInSeconds: 14 * 86_400,
      retentionSeconds: 50 * 365 * 86_400,
      retryLimit: 2 ** 31 - 1,
      retryDelay: 0,
    });
  }
  await session.write(async ({ execute, lock }) => {
    await lock("migration");
    for (const [name, columns] of Object.entries(INDEXES)) {
      // `if not exists` would lock the table first.
      const { rows } = await execute("select 1 from pg_indexes where schemaname = 'pgboss' and indexname = $1", [name]);
      if (rows.length === 0)
        await execute(`create index ${name} on pgboss.job (name, ${columns}) where ${WAITING}`, []);
    }
  });
}

/** In pg-boss's own order too, urgent jobs come first and then the oldest. */
export function priorityOf(id: number, urgent: boolean): number {
  return urgent ? MAX_PRIORITY - id : -id;
}

export function stillWaiting({ lane, id, urgent }: JobRef): RawBuilder<boolean> {
  return sql`name = ${lane} and priority = ${priorityOf(id, urgent === 1)} and ${sql.raw(WAITING)}`;
}
