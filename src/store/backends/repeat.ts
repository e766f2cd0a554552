import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";

/** Calls `check` again and again, never twice at once and without keeping the process alive. Gives a way to stop. */
export function repeat(everyMs: number, log: Log, check: () => Promise<void>): () => void {
  let stopped = false;
  const timer = setTimeout(async () => {
    try {
      await check();
    } catch (error) {
      if (!stopped) log.warn({ error: messageOf(error) }, "The store could not be checked for others' changes.");
    }
    if (!stopped) timer.refresh();
  }, everyMs).unref();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
