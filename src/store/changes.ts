import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import type { Change, Session } from "./session.ts";

/** `"elsewhere"` means that another process may have changed anything. */
export type Listener = (change: Change | "elsewhere") => void;

export interface Changes {
  listen(listener: Listener): Disposable;
  tell(change: Change): void;
  /** For when changes may have gone unheard: wakes every worker, and names the runs that have new events. */
  catchUp(): Promise<void>;
}

// An event gets its time before its transaction commits, so a catch-up looks this far behind the last one.
const overlapMs = 120_000;

export async function openChanges({ db, now }: Session, log: Log): Promise<Changes> {
  const listeners = new Set<Listener>();
  const clock = async (): Promise<number> => (await db.selectNoFrom(now().as("ms")).executeTakeFirstOrThrow()).ms;
  let caughtUpMs = await clock();
  let toldSeqs = new Map<string, number>();

  function tell(change: Change | "elsewhere"): void {
    for (const listener of [...listeners]) {
      try {
        listener(change);
      } catch (error) {
        log.error({ error: messageOf(error) }, "A listener to the store failed.");
      }
    }
  }

  return {
    tell,
    listen(listener: Listener): Disposable {
      listeners.add(listener);
      return { [Symbol.dispose]: () => listeners.delete(listener) };
    },
    async catchUp(): Promise<void> {
      if (listeners.size === 0) return;
      tell("elsewhere");
      const startedMs = await clock();
      const recent = await db
        .selectFrom("events")
        .select(["run", "seq"])
        .where("stored_ms", ">=", caughtUpMs - overlapMs)
        .execute();
      const lastSeqs = new Map<string, number>();
      for (const { run, seq } of recent) lastSeqs.set(run, Math.max(seq, lastSeqs.get(run) ?? 0));
      for (const [run, seq] of lastSeqs) if (toldSeqs.get(run) !== seq) tell({ run });
      toldSeqs = lastSeqs;
      caughtUpMs = startedMs;
    },
  };
}
