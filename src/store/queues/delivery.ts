import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { StoreUnavailable } from "../engines/engine.ts";
import type { Lease, WriteOptions } from "../queue.ts";
import type { Session, Transaction } from "../session.ts";
import type { Tables } from "../store.ts";
import type { Claim, JobRef } from "./backlog.ts";

export interface DeliveryContext {
  session: Session;
  tablesOf(session: Session): Tables;
  log: Log;
}

type Work = (tables: Tables) => Promise<void>;

// A result may have cost an hour and money, so it waits much longer for the store than other writes do.
const resultWaitMs = 15 * 60_000;
const pauseMs = 1000;

/** Hands a claimed job to its handler, and sees to it that the job is finished or given back. Never rejects. */
export async function deliver(
  { session, tablesOf, log }: DeliveryContext,
  { job, claim, controller }: { job: JobRef; claim: Claim; controller: AbortController },
  handler: (lease: Lease) => Promise<void>,
): Promise<void> {
  const { signal } = controller;
  const fields = { lane: job.lane, job: job.id, lease: claim.number };
  let ended = false;
  let ending: Promise<unknown> = Promise.resolve();

  function lose(): void {
    if (!ended) controller.abort(new Error("The job's lease was lost."));
    ended = true;
  }

  async function persistently<Result>(
    write: (transaction: Transaction) => Promise<Result>,
    options?: WriteOptions,
  ): Promise<Result> {
    const deadline = performance.now() + resultWaitMs;
    for (;;) {
      try {
        return await session.write(write, options);
      } catch (error) {
        if (!(error instanceof StoreUnavailable) || signal.aborted || performance.now() > deadline) throw error;
        log.warn({ ...fields, error: error.message }, "A job's result waits for the store.");
        await sleep(pauseMs);
      }
    }
  }

  function end(release: (transaction: Transaction) => Promise<boolean>, work?: Work): Promise<boolean> {
    const outcome = ending.then(async () => {
      if (ended) return false;
      const held = await persistently(async (transaction) => {
        if (!(await release(transaction))) return false;
        if (job.serial !== null) transaction.announce({ lane: job.lane });
        await work?.(tablesOf(transaction));
        return true;
      });
      if (held) ended = true;
      else lose();
      return held;
    });
    ending = outcome.catch(() => {});
    return outcome;
  }

  function giveBack(delayMs: number, retries: number, work?: Work): Promise<boolean> {
    return end((transaction) => {
      transaction.announce({ lane: job.lane });
      return claim.giveBack(transaction, { delayMs: Math.max(0, Math.ceil(delayMs) || 0), retries });
    }, work);
  }

  // A heartbeat also finds the job gone when it has just been finished here, so that is awaited first.
  using _heartbeat = claim.keepAlive?.(() => void ending.then(lose));
  let delayMs = 0;
  try {
    await handler({
      payload: claim.payload,
      number: claim.number,
      retries: claim.retries,
      signal,
      write: (work, options) => persistently((transaction) => work(tablesOf(transaction)), options),
      finish: (work) => end(claim.remove, work),
      retry: (afterMs, work) => giveBack(afterMs, claim.retries + 1, work),
    });
    if (!signal.aborted) await end(claim.remove);
  } catch (error) {
    if (!signal.aborted) {
      delayMs = Math.min(250 * 2 ** (claim.number - 1), 60_000);
      log.error(
        { ...fields, err: error, error: messageOf(error) },
        "A job failed. Unless it was finished, it will be tried again.",
      );
    }
  }
  // While this owner lives, nobody else would give the job back.
  do {
    await giveBack(delayMs, claim.retries).catch(async (error: unknown) => {
      log.error({ ...fields, error: messageOf(error) }, "A job could not be given back.");
      if (!signal.aborted) await sleep(pauseMs);
    });
  } while (!ended && !signal.aborted);
}
