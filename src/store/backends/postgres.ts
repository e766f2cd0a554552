import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { PgBoss } from "pg-boss";
import * as z from "zod";
import { messageOf } from "../../util/errors.ts";
import { connectionSettings } from "../engines/postgres.ts";
import { lanes } from "../queue.ts";
import { bossBacklog } from "../queues/boss.ts";
import { createLanes } from "../queues/boss-layout.ts";
import type { Change, Transaction } from "../session.ts";
import type { Backend, BackendContext } from "./backend.ts";
import { repeat } from "./repeat.ts";

const channel = "divisi";
const watchMs = 3000;
// After an outage every heartbeat is late. Live runners get this long to show themselves before any loses a job.
const settleMs = 9000;

const notice = z.object({
  from: z.string(),
  change: z.union([z.object({ run: z.string() }), z.object({ lane: z.enum(lanes) })]),
});

export async function postgresBackend(url: string, context: BackendContext): Promise<Backend> {
  const { session, changes, log } = context;
  const self = randomUUID();
  const boss = new PgBoss({
    ...connectionSettings(url),
    max: 3,
    schedule: false,
    supervise: false,
    monitorIntervalSeconds: 1,
    registerInstance: false,
  });
  boss.on("error", (error) => log.warn({ error: messageOf(error) }, "The queue lost touch with the database."));
  let mayHaveMissed = false;
  let inTouchSince = performance.now();
  let lastTouch = inTouchSince;

  function hear(payload: string): void {
    try {
      const { from, change } = notice.parse(JSON.parse(payload));
      if (from !== self) changes.tell(change);
    } catch (error) {
      log.warn({ error: messageOf(error) }, "A notice from the database was not understood.");
    }
  }

  async function takeOverFromSilentWorkers(): Promise<void> {
    const { rows } = await sql`select 1 from pgboss.job where name = any(${[...lanes]}) and state = 'active'
      and heartbeat_on + heartbeat_seconds * interval '1 second' < now() limit 1`.execute(session.db);
    if (performance.now() - lastTouch > 2 * watchMs) inTouchSince = performance.now();
    lastTouch = performance.now();
    if (rows.length === 0 || lastTouch - inTouchSince < settleMs) return;
    await boss.supervise(undefined, { reindex: false });
    await session.write(async ({ announce }) => lanes.forEach((lane) => void announce({ lane })));
  }

  async function catchUpIfNeeded(): Promise<void> {
    if (!mayHaveMissed) return;
    mayHaveMissed = false;
    await changes.catchUp().catch((error: unknown) => {
      mayHaveMissed = true;
      throw error;
    });
  }

  try {
    await boss.start();
    await createLanes(boss, session);
    // pg-boss's listener checks its connection and makes it again. Notices that were sent meanwhile are lost.
    const listening = await boss.getDb().listen?.(channel, hear, () => {
      mayHaveMissed = true;
    });
    assert(listening, "pg-boss's own connection can listen.");
    mayHaveMissed = false;
    const backlog = bossBacklog(boss, context);
    // Now, since a dead owner is known only until it has been cleaned up after.
    for (const lane of lanes) await backlog.reclaim(lane);
    const stopWatching = repeat(watchMs, log, () => takeOverFromSilentWorkers().then(catchUpIfNeeded));
    return {
      backlog,
      async broadcast({ db }: Transaction, made: Change[]): Promise<void> {
        const notices = made.map((change) => JSON.stringify({ from: self, change }));
        if (notices.length === 0) return;
        await sql`select pg_notify(${channel}, notice) from unnest(${notices}::text[]) as notice`.execute(db);
      },
      async close(): Promise<void> {
        stopWatching();
        await listening.close();
        await boss.stop();
      },
    };
  } catch (error) {
    await boss.stop();
    throw error;
  }
}
