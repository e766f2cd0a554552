import type { RunState } from "../../orchestrator/core/model/state.ts";
import { taskSummaries } from "../../orchestrator/core/views.ts";
import type { RunRow } from "../../store/store.ts";
import { formatUsd, forTerminal, plural } from "../../util/text.ts";
import { columns } from "../terminal.ts";
import type { FeedLine } from "./feed.ts";

export function taskRows(run: RunState): string[] {
  const rows = taskSummaries(run).map(({ id, status, attempts, agent, reason }) => [
    `  ${id}`,
    status,
    agent ? `${agent}, ${plural(attempts, "attempt")}` : "",
    reason ?? "",
  ]);
  return columns(rows);
}

export function runRows(runs: RunRow[]): string[] {
  if (runs.length === 0) return ["No runs yet."];
  const rows = runs.map((run) => [run.id, run.status, formatUsd(run.costUsd), placeOf(run), run.title]);
  return columns([["RUN", "STATUS", "COST", "WHERE", "REQUEST"], ...rows]);
}

function placeOf({ repository, issue, pull }: RunRow): string {
  return (issue ?? pull) ? `${repository}#${issue ?? pull}` : repository;
}

export function plainLine(line: FeedLine): string {
  return forTerminal(line.kind === "event" ? `${line.at.slice(11, 19)} ${line.text}` : `[${line.work}] ${line.text}`);
}
