import { errorMessage } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { backoffMs, retry } from "../../util/retry.ts";
import { type Session, StoreUnavailable, type Transaction } from "../database.ts";
import type { Lane } from "../jobs.ts";
import type { Tables } from "../tables/tables.ts";
import type { Lease } from "./queue.ts";
import type { Claim } from "./storage.ts";

export interface LeaseContext {
  session: Session;
  tablesIn(session: Session): Tables;
  log: Log;
}

type Work = (tables: Tables) => Promise<void>;

// A result may have cost an hour and money, so it waits much longer for the store than other writes do.
const resultTimeoutMs = 15 * 60_000;
const retryDelayMs = 1000;

/** Hands a claimed job to its handler, and makes sure that the job is finished or requeued. Never rejects. */
export async function runJob(
  { session, tablesIn, log }: LeaseContext,
  { lane, claim, controller }: { lane: Lane; claim: Claim; controller: AbortController },
  handler: (lease: Lease) => Promise<void>,
): Promise<void> {
  const { signal } = controller;
  const fields = { lane, job: claim.id, lease: claim.number };
  let ended = false;
  let ending: Promise<unknown> = Promise.resolve();

  function loseLease(): void {
    if (!ended) controller.abort(new Error("The job's lease was lost."));
    ended = true;
  }

  function writeResult<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const deadline = performance.now() + resultTimeoutMs;
    return retry(
      () => session.write(work),
      (error) => {
        if (!(error instanceof StoreUnavailable) || signal.aborted || performance.now() > deadline) return null;
        log.warn({ ...fields, error: error.message }, "A job's result waits for the store.");
        return retryDelayMs;
      },
    );
  }

  function end(release: (transaction: Transaction) => Promise<boolean>, work?: Work): Promise<boolean> {
    const outcome = ending.then(async () => {
      if (ended) return false;
      const held = await writeResult(async (transaction) => {
        if (!(await release(transaction))) return false;
        if (claim.isSerial) transaction.announce({ lane });
        await work?.(tablesIn(transaction));
        return true;
      });
      if (held) ended = true;
      else loseLease();
      return held;
    });
    ending = outcome.catch(() => {});
    return outcome;
  }

  function requeue(delayMs: number, retries: number, work?: Work): Promise<boolean> {
    return end((transaction) => {
      transaction.announce({ lane });
      return claim.requeue(transaction, { delayMs: Math.max(0, Math.ceil(delayMs) || 0), retries });
    }, work);
  }

  // A heartbeat also finds the job gone when it has just been finished here, so that is awaited first.
  using _heartbeat = claim.keepAlive?.(() => void ending.then(loseLease));
  let delayMs = 0;
  try {
    await handler({
      payload: claim.payload,
      number: claim.number,
      retries: claim.retries,
      signal,
      write: (work) => writeResult((transaction) => work(tablesIn(transaction))),
      finish: (work) => end(claim.remove, work),
      retry: (afterMs, work) => requeue(afterMs, claim.retries + 1, work),
    });
    if (!signal.aborted) await end(claim.remove);
  } catch (error) {
    if (!signal.aborted) {
      delayMs = backoffMs(claim.number - 1, 250, 60_000);
      log.error(
        { ...fields, err: error, error: errorMessage(error) },
        "A job failed. Unless it was finished, it will be retried.",
      );
    }
  }
  // While this owner is alive, nobody else would requeue the job.
  await retry(
    () => requeue(delayMs, claim.retries),
    (error) => {
      log.error({ ...fields, error: errorMessage(error) }, "Could not requeue a job.");
      return signal.aborted ? null : retryDelayMs;
    },
  ).catch(() => {});
}
