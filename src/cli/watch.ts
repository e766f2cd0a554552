// What `status`, `live` and `logs` share: reading runs from the store, and showing them as text.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { readDatabaseUrl, resolveHome } from "../config/environment.ts";
import type { FeedLine } from "../local/run-feed.ts";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { plannerMessage, runMessage } from "../orchestrator/core/results.ts";
import { taskSummaries } from "../orchestrator/core/views.ts";
import { RunReader } from "../orchestrator/runtime/stored-runs.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import type { RunRow } from "../store/tables/runs.ts";
import { UserError } from "../util/errors.ts";
import { compact } from "../util/lists.ts";
import { oneLine } from "../util/mentions.ts";
import { stopRequested } from "../util/signals.ts";
import { formatUsd, forTerminal, plural } from "../util/text.ts";
import { serverEnvironment } from "./dotenv.ts";
import { columns } from "./terminal.ts";

/** Opens the store that the environment names, and closes it after `use`. */
export async function withStore<Result>(use: (store: Store) => Promise<Result>): Promise<Result> {
  const env = await serverEnvironment();
  const store = await openStore({ home: resolveHome(env, "."), databaseUrl: readDatabaseUrl(env) });
  return use(store).finally(() => store.close());
}

/** Without an id, the newest run. */
export async function findRun(store: Store, id: string | undefined): Promise<RunRow> {
  const run = id === undefined ? (await store.runs.list({ limit: 1 }))[0] : await store.runs.get(id);
  if (run) return run;
  throw new UserError({
    cause: id === undefined ? "There are no runs yet." : `There is no run ${id}.`,
    remedy: "`divisi status` lists the runs. Use the same DIVISI_HOME or DIVISI_DATABASE_URL as the server.",
  });
}

/** The same data for `--json` and as text. */
interface View {
  value: object;
  lines: string[];
}

export async function runsView(store: Store, limit: number): Promise<View> {
  const [runs, runners, queue] = [
    await store.runs.list({ limit }),
    await store.runners.live(),
    await store.jobs.counts(),
  ];
  const sum = (key: "active" | "due"): number => queue.reduce((total, lane) => total + lane[key], 0);
  const load = `Runners alive: ${runners.length}. Jobs at work: ${sum("active")}, waiting: ${sum("due")}.`;
  return { value: { runs: runs.map(runSummary), runners, queue }, lines: [...runRows(runs), "", load] };
}

export async function runView(store: Store, id: string): Promise<View> {
  const row = await findRun(store, id);
  const run = await new RunReader(store).state(id);
  const reason = run.outcome?.reason ?? null;
  const asked = plannerMessage(run)?.text;
  return {
    value: { ...runSummary(row), reason, message: runMessage(run), tasks: taskSummaries(run) },
    lines: [...runRows([row]), ...compact([reason, asked]), "", ...taskRows(run)],
  };
}

function runSummary(row: RunRow): object {
  const { id, status, repository, issue, pull, title, parent, costUsd, createdAt, sealedAt } = row;
  return { run: id, status, repository, issue, pull, title, parent, costUsd, startedAt: createdAt, endedAt: sealedAt };
}

export function taskRows(run: RunState): string[] {
  const rows = taskSummaries(run).map(({ id, status, attempts, agent, reason }) => [
    `  ${id}`,
    status,
    agent ? `${agent}, ${plural(attempts, "attempt")}` : "",
    oneLine(reason ?? ""),
  ]);
  return columns(rows);
}

function runRows(runs: RunRow[]): string[] {
  if (runs.length === 0) return ["No runs yet."];
  const rows = runs.map((run) => [run.id, run.status, formatUsd(run.costUsd), runLocation(run), run.title]);
  return columns([["RUN", "STATUS", "COST", "WHERE", "REQUEST"], ...rows]);
}

function runLocation({ repository, issue, pull }: RunRow): string {
  return (issue ?? pull) ? `${repository}#${issue ?? pull}` : repository;
}

export function formatFeedLine(line: FeedLine): string {
  return forTerminal(line.kind === "event" ? `${line.at.slice(11, 19)} ${line.text}` : `[${line.work}] ${line.text}`);
}

const pollIntervalMs = 500;

/** The function that it returns waits for the next poll, and gives false after a signal or once stdout is closed. */
export function createPoller(): () => Promise<boolean> {
  const stopped = Promise.race([stopRequested(), once(process.stdout, "error")]).then(() => false);
  return () => Promise.race([stopped, sleep(pollIntervalMs, true)]);
}
