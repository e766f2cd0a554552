import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../../src/store/store.ts";
import type { RunRow } from "../../src/store/tables/runs.ts";
import { type Figure, medians, range, timed, under } from "../support/measure.ts";
import { adminToken, cpuTimeMs, memoryMb } from "../support/server.ts";
import { serverAfterBurst } from "./many-issues.ts";

const storedRuns = 10_000;
const [restMs, watchMs] = [30_000, 20_000];

/** The server that published the 200 issues, with 10,000 runs in its store, after half a minute of rest. */
export async function idleServer(): Promise<Figure[]> {
  const { server } = await serverAfterBurst();
  await fill(server.store);
  await sleep(restMs);
  const usedBefore = cpuTimeMs(server);
  await sleep(watchMs);
  const share = (cpuTimeMs(server) - usedBefore) / watchMs;
  const memory = memoryMb(server, "VmRSS");

  const list = async (): Promise<void> => {
    const response = await fetch(server.url, { headers: { authorization: `Bearer ${adminToken}` } });
    assert.match(await response.text(), /Older runs/);
  };
  return [
    under("Memory", memory, 150, "MB"),
    under("Processor", share * 100, 1, "% of a core"),
    under("The dashboard's list", (await medians(11, { list: () => timed(list) })).list, 200, "ms"),
  ];
}

/** With copies of the real runs and their events. */
async function fill(store: Store): Promise<void> {
  const real = await store.runs.list();
  const copies = Math.ceil(storedRuns / real.length) - 1;
  const copy = async (run: RunRow): Promise<void> => {
    const lines = await store.events.read(run.id);
    await store.transaction(async ({ runs, events }) => {
      for (const id of range(copies).map((number) => `${run.id}-${number}`)) {
        await runs.insert({ ...run, id, exclusive: null });
        await events.append(id, 0, lines);
      }
    });
  };
  for (const run of real) await copy(run);
  assert((await store.runs.list()).length >= storedRuns);
}
