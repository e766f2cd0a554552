import { setTimeout as sleep, setImmediate as yieldToEvents } from "node:timers/promises";
import { messageOf } from "../../util/errors.ts";
import type { Worker } from "../../util/workers.ts";
import type { Changes } from "../changes.ts";
import type { Lease, WorkOptions } from "../queue.ts";
import type { Transaction } from "../session.ts";
import type { Backlog, Claim, JobRef } from "./backlog.ts";
import { type DeliveryContext, deliver } from "./delivery.ts";
import { takeTurns } from "./turns.ts";

export interface WorkerContext extends DeliveryContext {
  backlog: Backlog;
  changes: Changes;
  owner: string;
  isSlowed(): boolean;
}

// Workers are woken. This only catches a wake-up that was lost, and owners that have died meanwhile.
const backstopMs = 5000;
const longestRestMs = 5000;
const afterFaultMs = 1000;
const longestTimerMs = 2 ** 31 - 1;

export async function startWorker(
  context: WorkerContext,
  options: WorkOptions,
  handler: (lease: Lease) => Promise<void>,
): Promise<Worker> {
  const { session, backlog, changes, owner, log } = context;
  const { lane, concurrency } = options;
  const turns = takeTurns(backlog, options);
  const running = new Map<AbortController, Promise<void>>();
  let stopping = false;
  let wake = (): void => {};

  await backlog.reclaim(lane);
  let reclaimedAt = performance.now();
  const subscription = changes.listen((change) => {
    if (change === "elsewhere" || ("lane" in change && change.lane === lane)) wake();
  });

  async function take(transaction: Transaction): Promise<{ job: JobRef; claim: Claim } | null> {
    await transaction.lock(`claim:${lane}`);
    const job = stopping ? undefined : await turns.next(transaction);
    const claim = job && (await backlog.take(transaction, job, owner));
    return claim ? { job, claim } : null;
  }

  /** Starts a job if it can, and says how long there is nothing more to do. */
  async function step(): Promise<number> {
    if (running.size >= concurrency) return backstopMs;
    if (performance.now() - reclaimedAt >= backstopMs) {
      reclaimedAt = performance.now();
      await backlog.reclaim(lane);
    }
    const idleMs = await turns.msUntilNext(session);
    if (idleMs > 0) return Math.min(idleMs, backstopMs);
    const taken = await session.write(take, { preliminary: true });
    if (!taken) return 5;
    const controller = new AbortController();
    const delivery = deliver(context, { ...taken, controller }, handler).finally(() => {
      running.delete(controller);
      wake();
    });
    running.set(controller, delivery);
    return 0;
  }

  async function rest(): Promise<void> {
    const endsAt = performance.now() + longestRestMs;
    while (!stopping && context.isSlowed() && performance.now() < endsAt) await sleep(100);
  }

  async function work(): Promise<void> {
    while (!stopping) {
      // Made before the step, so that a wake-up during it is kept.
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const idleMs = await step().catch((error: unknown) => {
        log.warn({ lane, error: messageOf(error) }, "No job could be taken. Trying again.");
        return afterFaultMs;
      });
      if (idleMs > 0) await within(idleMs, woken);
      else if (context.isSlowed()) await rest();
      // SQLite answers at once, so a long backlog would otherwise keep webhooks waiting.
      await yieldToEvents();
    }
  }
  const working = work();

  return {
    async stop(graceMs: number): Promise<void> {
      stopping = true;
      subscription[Symbol.dispose]();
      wake();
      const drained = working.then(() => Promise.all(running.values()));
      await within(graceMs, drained);
      const abortAll = (): void => {
        for (const controller of running.keys()) controller.abort(new Error("The worker is stopping."));
      };
      abortAll();
      // A claim that was under way may add one more.
      await working.then(abortAll);
      await drained;
    },
  };
}

async function within(ms: number, event: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, longestTimerMs));
  });
  await Promise.race([event, elapsed]);
  clearTimeout(timer);
}
