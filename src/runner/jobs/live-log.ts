import type { Job, WorkerServices } from "../../orchestrator/runtime/worker.ts";

export interface LiveLog extends AsyncDisposable {
  write(text: string): void;
}

const flushAfterMs = 250;

/** Stores a job's output in batches, for `divisi watch` and the dashboard. A failed write never fails the job. */
export function liveLog({ store, log }: WorkerServices, { run, work }: Job): LiveLog {
  let pending = "";
  let timer: NodeJS.Timeout | undefined;
  let written = Promise.resolve();

  const flush = (): Promise<void> => {
    const text = pending;
    clearTimeout(timer);
    [pending, timer] = ["", undefined];
    written = written
      .then(() => (text ? store.logs.append(run.id, work, text) : undefined))
      .catch((error) => log.warn({ run: run.id, work, err: error }, "Some live output was not stored"));
    return written;
  };
  return {
    write(text) {
      pending += text;
      timer ??= setTimeout(flush, flushAfterMs);
    },
    [Symbol.asyncDispose]: flush,
  };
}
