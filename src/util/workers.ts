/** Anything that works in the background until it is stopped. */
export interface Worker {
  /** Starts nothing more, waits up to `graceMs`, then aborts what still runs and waits for that. */
  stop(graceMs: number): Promise<void>;
}

export function combineWorkers(workers: Worker[]): Worker {
  return {
    async stop(graceMs: number): Promise<void> {
      await Promise.all(workers.map((worker) => worker.stop(graceMs)));
    },
  };
}

interface BackgroundWork {
  work(signal: AbortSignal): Promise<unknown>;
  /** Without it, the work is done once. */
  everyMs?: number;
  /** False waits for the first interval to pass. */
  immediately?: boolean;
  onError(error: unknown): void;
}

/** The one repeating timer. Runs never overlap or keep the process alive, and stopping aborts one at once. */
export function runInBackground({ work, everyMs, immediately = true, onError }: BackgroundWork): Worker {
  const stopping = new AbortController();
  let working: Promise<void> | undefined;
  function start(): void {
    working ??= work(stopping.signal)
      .catch((error: unknown) => stopping.signal.aborted || onError(error))
      .then(() => {
        working = undefined;
      });
  }
  if (immediately) start();
  const timer = everyMs === undefined ? undefined : setInterval(start, everyMs).unref();
  return {
    async stop(): Promise<void> {
      clearInterval(timer);
      stopping.abort();
      await working;
    },
  };
}
