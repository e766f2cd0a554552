import { type RawBuilder, sql } from "kysely";
import type { WorkOptions } from "../queue.ts";
import type { Session } from "../session.ts";
import type { Backlog, JobRef } from "./backlog.ts";

/** Which job a worker takes next: urgent ones first, repositories in a circle, and the oldest job of each. */
export interface Turns {
  /** Zero or less when a job is due now, and infinite when none waits. */
  msUntilNext(session: Session): Promise<number>;
  next(session: Session): Promise<JobRef | undefined>;
}

export function takeTurns({ jobs }: Backlog, { lane, agents = [] }: WorkOptions): Turns {
  const canRun = agents.length === 0 ? sql`agent is null` : sql`(agent is null or agent in (${sql.join(agents)}))`;
  const takeable = sql`${jobs} as job where lane = ${lane} and waiting and ${canRun} and (serial is null or not exists
    (select 1 from ${jobs} as other where other.lane = job.lane and other.active and other.serial = job.serial))`;
  // Urgent jobs have a circle of their own, or they would keep moving the other one's place.
  const lastServed = new Map<number, string>();

  return {
    async msUntilNext({ db, now }: Session): Promise<number> {
      const soonest = sql<{ ms: number }>`select due_ms - ${now()} as ms from ${takeable} order by due_ms limit 1`;
      return (await soonest.execute(db)).rows[0]?.ms ?? Number.POSITIVE_INFINITY;
    },

    async next({ db, now }: Session): Promise<JobRef | undefined> {
      // `+ 0` keeps SQLite on the index that gives the order, instead of sorting all that is due.
      const due = sql`select id, lane, repository, serial, urgent from ${takeable} and due_ms + 0 <= ${now()}`;
      const first = async (rest: RawBuilder<unknown>): Promise<JobRef | undefined> =>
        (await sql<JobRef>`${due} ${rest} limit 1`.execute(db)).rows[0];

      let job = await first(sql`order by urgent desc, repository, id`);
      if (!job) return undefined;
      const last = lastServed.get(job.urgent);
      if (last !== undefined) {
        job = (await first(sql`and urgent = ${job.urgent} and repository > ${last} order by repository, id`)) ?? job;
      }
      lastServed.set(job.urgent, job.repository);
      return job.serial === null ? job : first(sql`and serial = ${job.serial} order by urgent desc, id`);
    },
  };
}
