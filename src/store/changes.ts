import { errorMessage } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { type Change, readClock, type Session } from "./database.ts";

/** `"elsewhere"` means that another process may have changed anything. */
type Listener = (change: Change | "elsewhere") => void;

/** Notifies this process of committed changes, whichever process made them. */
export interface Changes {
  listen(listener: Listener): Disposable;
  notify(change: Change): void;
  /** For when changes may have been missed: wakes every worker, and names the runs that have new events. */
  catchUp(): Promise<void>;
}

// An event gets its time before its transaction commits, so a catch-up looks this far behind the last one.
const overlapMs = 120_000;

export async function openChanges(session: Session, log: Log): Promise<Changes> {
  const listeners = new Set<Listener>();
  let caughtUpMs = await readClock(session);
  let notifiedSeqs = new Map<string, number>();

  function notify(change: Change | "elsewhere"): void {
    for (const listener of [...listeners]) {
      try {
        listener(change);
      } catch (error) {
        log.error({ error: errorMessage(error) }, "A store listener failed.");
      }
    }
  }

  return {
    notify,
    listen(listener: Listener): Disposable {
      listeners.add(listener);
      return { [Symbol.dispose]: () => listeners.delete(listener) };
    },
    async catchUp(): Promise<void> {
      if (listeners.size === 0) return;
      notify("elsewhere");
      const startedMs = await readClock(session);
      const recent = await session.db
        .selectFrom("events")
        .select(["run", "seq"])
        .where("stored_ms", ">=", caughtUpMs - overlapMs)
        .execute();
      const lastSeqs = new Map<string, number>();
      for (const { run, seq } of recent) lastSeqs.set(run, Math.max(seq, lastSeqs.get(run) ?? 0));
      for (const [run, seq] of lastSeqs) if (notifiedSeqs.get(run) !== seq) notify({ run });
      notifiedSeqs = lastSeqs;
      caughtUpMs = startedMs;
    },
  };
}
