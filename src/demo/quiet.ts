import { setTimeout } from "node:timers/promises";
import { RunReader } from "../orchestrator/driver/run-reader.ts";
import { openWork } from "../orchestrator/work.ts";
import type { Lane } from "../store/queue.ts";
import type { Store } from "../store/store.ts";
import type { Site } from "./github/model.ts";

export interface QuietOptions {
  /** Lanes that may stay busy, such as `agents` while one hangs. */
  ignoring?: Lane[];
  signal?: AbortSignal;
}

/** Resolves when a server and the stand-in have nothing left to do, unless a person acts or a long wait ends. */
export async function untilQuiet(
  github: Site,
  store: Store,
  { ignoring = [], signal }: QuietOptions = {},
): Promise<void> {
  const reader = new RunReader(store);
  let quietAt: number | undefined;
  for (;;) {
    await github.webhooks.drain();
    const traffic = github.requests.length + github.webhooks.deliveries.length;
    const busy = (await hasJobs(store, ignoring)) || (ignoring.length === 0 && (await hasOpenWork(store, reader)));
    // Work passes between the two, so both must be idle twice running with no traffic in between.
    const quiet = !busy && github.webhooks.pending === 0;
    if (quiet && quietAt === traffic) return;
    quietAt = quiet ? traffic : undefined;
    await setTimeout(20, undefined, { signal });
  }
}

async function hasJobs(store: Store, ignoring: Lane[]): Promise<boolean> {
  // A run's waits are delayed jobs in `control`. In any other lane, a delayed job is a retry that will come.
  return (await store.jobs.counts())
    .filter(({ lane }) => !ignoring.includes(lane))
    .some(({ lane, active, due, waiting }) => active + (lane === "control" ? due : waiting) > 0);
}

const longWaitMs = 20_000;

async function hasOpenWork(store: Store, reader: RunReader): Promise<boolean> {
  const runs = await store.runs.list({ sealed: false });
  const states = await Promise.all(runs.map(({ id }) => reader.state(id)));
  return states
    .flatMap(openWork)
    .some((work) => work.kind !== "wait" || Date.parse(work.wait.until) < Date.now() + longWaitMs);
}
