import { sql } from "kysely";
import type { Db, PgBoss } from "pg-boss";
import { messageOf } from "../../util/errors.ts";
import type { BackendContext } from "../backends/backend.ts";
import { toStored } from "../engines/queries.ts";
import { deadOwners } from "../owner.ts";
import type { Lane, NewJob } from "../queue.ts";
import type { Transaction } from "../session.ts";
import type { Backlog, Claim, JobRef } from "./backlog.ts";
import { bossJobs, maxPriority, priorityOf, stillWaiting } from "./boss-layout.ts";

const heartbeatMs = 3000;

/** pg-boss keeps this as jsonb, which refuses NUL, so the payload is JSON text inside it. */
interface JobData {
  payload: string;
  key?: string;
  retries: number;
  holder?: string;
}

/**
 * Jobs in pg-boss, which stores them, fences their leases and takes them from silent workers. It has no notion of
 * turns or agents, so we choose a job ourselves. Each has a priority of its own, by which exactly that one is fetched.
 */
export function bossBacklog(boss: PgBoss, { session, home, log }: BackendContext): Backlog {
  function claimOf(lane: Lane, attempt: { id: string; retryCount: number }, data: JobData): Claim {
    return {
      payload: JSON.parse(data.payload),
      number: attempt.retryCount + 1,
      retries: data.retries,
      remove: async (transaction) => (await boss.deleteJob(lane, attempt, within(transaction))).affected === 1,
      giveBack: async (transaction, { delayMs, retries }) => {
        if ((await boss.fail(lane, attempt, null, within(transaction))).affected !== 1) return false;
        // pg-boss fixes a job's delay when it is sent.
        await sql`update pgboss.job set start_after = to_timestamp((${transaction.now()} + ${delayMs}) / 1000.0),
          data = data || ${JSON.stringify({ retries })} where name = ${lane} and id = ${attempt.id}`.execute(
          transaction.db,
        );
        return true;
      },
      keepAlive(onLost: () => void): Disposable {
        const timer = setInterval(() => {
          boss.touch(lane, attempt).then(
            ({ affected }) => affected === 0 && onLost(),
            (error: unknown) => log.warn({ lane, error: messageOf(error) }, "A job's heartbeat was not stored."),
          );
        }, heartbeatMs);
        return { [Symbol.dispose]: () => clearInterval(timer) };
      },
    };
  }

  async function pin({ db }: Transaction, job: JobRef): Promise<boolean> {
    return (await sql`select 1 from pgboss.job where ${stillWaiting(job)} for update`.execute(db)).rows.length > 0;
  }

  return {
    jobs: bossJobs,
    pin,

    async add(transaction: Transaction, job: NewJob): Promise<void> {
      const counter = sql<number>`nextval(pg_get_serial_sequence('jobs', 'id')) % ${sql.lit(maxPriority)} + 1`;
      const { id } = await transaction.db.selectNoFrom(counter.as("id")).executeTakeFirstOrThrow();
      const data: JobData = {
        payload: JSON.stringify(job.payload ?? null),
        key: job.key && asJsonb(job.key),
        retries: 0,
      };
      await boss.send(job.lane, data, {
        ...within(transaction),
        priority: priorityOf(id, job.urgent ?? false),
        group: { id: asJsonb(job.repository) || "-", ...(job.agent && { tier: asJsonb(job.agent) }) },
        ...(job.serial && { singletonKey: asJsonb(job.serial) }),
        ...(job.notBefore && { startAfter: job.notBefore }),
      });
    },

    promote: async ({ db }, job, { urgent, dueMs, payload }) => {
      const data = JSON.stringify({ payload: JSON.stringify(payload ?? null) });
      await sql`update pgboss.job set priority = ${priorityOf(job.id, urgent)}, start_after = ${new Date(dueMs)},
        data = data || ${data} where ${stillWaiting(job)}`.execute(db);
    },

    async take(transaction: Transaction, job: JobRef, holder: string): Promise<Claim | null> {
      // A fetch would skip a job that a sender has pinned, where this waits for it.
      if (!(await pin(transaction, job))) return null;
      const priority = priorityOf(job.id, job.urgent === 1);
      const exactly = { minPriority: priority, maxPriority: priority, ignoreStartAfter: true };
      const [fetched] = await boss.fetch<JobData>(job.lane, { ...within(transaction), ...exactly });
      if (!fetched) return null;
      await sql`update pgboss.job set data = data || ${JSON.stringify({ holder })}
        where name = ${job.lane} and id = ${fetched.id}`.execute(transaction.db);
      return claimOf(job.lane, { id: fetched.id, retryCount: fetched.retryCount }, fetched.data);
    },

    async reclaim(lane: Lane): Promise<void> {
      const dead = deadOwners(home).map(({ id }) => id);
      if (dead.length === 0) return;
      await session.write(async (transaction) => {
        const { rows } = await sql<{ id: string; retryCount: number }>`select id, retry_count as "retryCount"
          from pgboss.job where name = ${lane} and state = 'active' and data ->> 'holder' = any(${dead})`.execute(
          transaction.db,
        );
        if (rows.length === 0) return;
        await boss.fail(lane, rows, null, within(transaction));
        transaction.announce({ lane });
      });
    },
  };
}

function within({ execute }: Transaction): { db: Db } {
  return { db: { executeSql: (text, values = []) => execute(text, values) } };
}

/** The text as a query's parameter would arrive: JSON would carry half a surrogate pair, which jsonb refuses. */
function asJsonb(text: string): string {
  return toStored(Buffer.from(text).toString());
}
