import { setTimeout } from "node:timers/promises";
import { allOpenWork, hasJobs } from "../src/github/idle.ts";
import { RunReader } from "../src/orchestrator/runtime/stored-runs.ts";
import type { Lane } from "../src/store/jobs.ts";
import type { Store } from "../src/store/store.ts";
import type { Site } from "./github/model.ts";

export interface IdleOptions {
  /** Lanes that may stay busy, such as `agents` while one hangs. */
  ignoring?: Lane[];
  signal?: AbortSignal;
}

/** Resolves when a server and the stand-in have nothing left to do, unless a person acts or a long wait ends. */
export async function untilIdle(
  github: Site,
  store: Store,
  { ignoring = [], signal }: IdleOptions = {},
): Promise<void> {
  const reader = new RunReader(store);
  let quietAt: number | undefined;
  for (;;) {
    await github.webhooks.drain();
    const traffic = github.requests.length + github.webhooks.deliveries.length;
    const busy = (await hasJobs(store, ignoring)) || (ignoring.length === 0 && (await hasOpenWork(store, reader)));
    // Work passes between the two, so both must be idle twice in a row with no traffic in between.
    const quiet = !busy && github.webhooks.pending === 0;
    if (quiet && quietAt === traffic) return;
    quietAt = quiet ? traffic : undefined;
    await setTimeout(20, undefined, { signal });
  }
}

const longWaitMs = 20_000;

async function hasOpenWork(store: Store, reader: RunReader): Promise<boolean> {
  return (await allOpenWork(store, reader)).some(
    (work) => work.kind !== "wait" || Date.parse(work.wait.until) < Date.now() + longWaitMs,
  );
}
