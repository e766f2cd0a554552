import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { stopRequested } from "../../util/signals.ts";

const refreshMs = 500;

/** Its result waits until it is time to look again. That gives false after a signal or once nobody reads. */
export function refresher(): () => Promise<boolean> {
  const stopped = Promise.race([stopRequested(), once(process.stdout, "error")]).then(() => false);
  return () => Promise.race([stopped, sleep(refreshMs, true)]);
}
