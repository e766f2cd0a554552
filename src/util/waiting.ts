import { setMaxListeners } from "node:events";

/** A timer with a longer delay fires at once. */
export const maxTimerMs: number = 2 ** 31 - 1;

/** Whether the work ended within `ms`. Its error is thrown. Work that takes longer goes on. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, maxTimerMs), false);
  });
  return Promise.race([work.then(() => true), elapsed]).finally(() => clearTimeout(timer));
}

/** Stops waiting, and throws the signal's reason, once it aborts. The work itself goes on, for whoever shares it. */
export function abortable<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(onAbort(signal, abort));
  });
}

/** Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  // One job may read hundreds of files at once, which Node would report as a leak.
  if (signal) setMaxListeners(0, signal);
  signal?.addEventListener("abort", listener);
  return () => signal?.removeEventListener("abort", listener);
}
