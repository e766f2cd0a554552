import { errorMessage } from "../../util/errors.ts";
import { waitAtMost } from "../../util/waiting.ts";
import type { Worker } from "../../util/workers.ts";
import type { Changes } from "../changes.ts";
import { type LeaseContext, runJob } from "./lease.ts";
import type { Lease, WorkOptions } from "./queue.ts";
import type { JobStorage } from "./storage.ts";

interface WorkerContext extends LeaseContext {
  storage: JobStorage;
  changes: Changes;
  owner: string;
}

// Notifications wake the workers. Polling only finds one that was lost, and the jobs of workers that have died.
const pollMs = 5000;
const afterErrorMs = 1000;

export async function startWorker(
  context: WorkerContext,
  options: WorkOptions,
  handler: (lease: Lease) => Promise<void>,
): Promise<Worker> {
  const { storage, changes, owner, log } = context;
  const { lane, concurrency } = options;
  const picker = await storage.createPicker(options, owner);
  const running = new Map<AbortController, Promise<void>>();
  const stopping = new AbortController();
  let wake = (): void => {};

  await storage.reclaim(lane);
  let reclaimedAt = performance.now();
  const subscription = changes.listen((change) => {
    if (change === "elsewhere" || ("lane" in change && change.lane === lane)) wake();
  });

  /** Starts a job if it can, and returns how long to sleep. */
  async function step(): Promise<number> {
    if (running.size >= concurrency) return pollMs;
    if (performance.now() - reclaimedAt >= pollMs) {
      reclaimedAt = performance.now();
      await storage.reclaim(lane);
    }
    const claim = await picker.claimNext(stopping.signal);
    if (typeof claim === "number") return Math.min(claim, pollMs);
    const controller = new AbortController();
    const job = runJob(context, { lane, claim, controller }, handler).finally(() => {
      running.delete(controller);
      wake();
    });
    running.set(controller, job);
    return 0;
  }

  async function work(): Promise<void> {
    while (!stopping.signal.aborted) {
      // Created before the step, so that a wake-up during it is kept.
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const idleMs = await step().catch((error: unknown) => {
        log.warn({ lane, error: errorMessage(error) }, "Could not claim a job. Retrying.");
        return afterErrorMs;
      });
      if (idleMs > 0) await waitAtMost(idleMs, woken);
    }
  }
  const working = work();

  return {
    async stop(graceMs: number): Promise<void> {
      stopping.abort();
      subscription[Symbol.dispose]();
      wake();
      const drained = working.then(() => Promise.all(running.values()));
      await waitAtMost(graceMs, drained);
      const abortAll = (): void => {
        for (const controller of running.keys()) controller.abort(new Error("The worker is stopping."));
      };
      abortAll();
      // A claim that was in progress may add one more.
      await working.then(abortAll);
      await drained;
    },
  };
}
