import assert from "node:assert/strict";
import { sql } from "kysely";
import type { NewJob } from "../queue.ts";
import type { Transaction } from "../session.ts";
import type { Backlog, JobView } from "./backlog.ts";

export async function send(transaction: Transaction, backlog: Backlog, job: NewJob): Promise<void> {
  assert(!Number.isNaN(job.notBefore?.getTime()), "A job's notBefore must be a valid time.");
  transaction.announce({ lane: job.lane });
  const twin = job.key === undefined ? undefined : await waitingTwin(transaction, backlog, job);
  // The twin stands for this job, so it must not start before it can see what this transaction writes.
  if (!twin || !(await backlog.pin(transaction, twin))) return backlog.add(transaction, job);

  const dueMs = job.notBefore?.getTime() ?? twin.now_ms;
  const isSooner = twin.due_ms > Math.max(dueMs, twin.now_ms) && (job.urgent || twin.retries === 0);
  if (isSooner || (job.urgent && !twin.urgent)) {
    await backlog.promote(transaction, twin, {
      urgent: Boolean(job.urgent || twin.urgent),
      dueMs: Math.min(dueMs, twin.due_ms),
      payload: job.payload,
    });
  }
}

type Twin = JobView & { now_ms: number };

async function waitingTwin({ db, now, lock }: Transaction, { jobs }: Backlog, job: NewJob): Promise<Twin | undefined> {
  await lock(`key:${job.lane}:${job.key}`);
  const { rows } = await sql<Twin>`select *, ${now()} as now_ms from ${jobs} as job
    where lane = ${job.lane} and waiting and key = ${job.key} order by urgent desc, due_ms limit 1`.execute(db);
  return rows[0];
}
