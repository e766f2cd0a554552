import type { Services } from "../orchestrator/runtime/driver.ts";
import type { Worker } from "../util/workers.ts";

const sweepEveryMs = 60 * 60_000;

/** Removes what has outlived `retention`, now and then every hour. */
export function startSweeper({ store, settings, log }: Services): Worker {
  const sweep = (): Promise<unknown> =>
    store
      .sweep({ retentionMs: settings.retentionMs })
      .catch((err: unknown) => log.warn({ err }, "Old output was not removed"));
  let sweeping = sweep();
  const timer = setInterval(() => {
    sweeping = sweep();
  }, sweepEveryMs);
  return {
    async stop(): Promise<void> {
      clearInterval(timer);
      await sweeping;
    },
  };
}
