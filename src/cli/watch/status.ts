import { taskSummaries } from "../../orchestrator/core/views.ts";
import { RunReader } from "../../orchestrator/runtime/run-reader.ts";
import type { RunRow, Store } from "../../store/store.ts";
import { print, printJson } from "../terminal.ts";
import { runRows, taskRows } from "./lines.ts";
import { findRun, withStore } from "./store.ts";

export function status(id: string | undefined, { json, limit }: { json?: boolean; limit: number }): Promise<void> {
  return withStore(async (store) => {
    const { value, lines } = await (id === undefined ? overview(store, limit) : oneRun(store, id));
    if (json) printJson(value);
    else print(lines.join("\n"));
  });
}

interface View {
  value: object;
  lines: string[];
}

export async function overview(store: Store, limit: number): Promise<View> {
  const [runs, runners, queue] = [
    await store.runs.list({ limit }),
    await store.runners.live(),
    await store.jobs.counts(),
  ];
  const sum = (key: "active" | "due"): number => queue.reduce((total, lane) => total + lane[key], 0);
  const load = `Runners alive: ${runners.length}. Jobs at work: ${sum("active")}, waiting: ${sum("due")}.`;
  return { value: { runs: runs.map(summaryOf), runners, queue }, lines: [...runRows(runs), "", load] };
}

export async function oneRun(store: Store, id: string): Promise<View> {
  const row = await findRun(store, id);
  const run = await new RunReader(store).state(id);
  const reason = run.outcome?.reason ?? null;
  return {
    value: { ...summaryOf(row), reason, tasks: taskSummaries(run) },
    lines: [...runRows([row]), ...(reason ? [reason] : []), "", ...taskRows(run)],
  };
}

function summaryOf(row: RunRow): object {
  const { id, status, repository, issue, pull, title, parent, costUsd, createdAt, sealedAt } = row;
  return { run: id, status, repository, issue, pull, title, parent, costUsd, startedAt: createdAt, endedAt: sealedAt };
}
