// `divisi audit show` and `blame`. Each gives its exit status.

import { relative, resolve } from "node:path";
import { changesTo, type FileHistory, readHistory } from "../../audit/history.ts";
import { logFile } from "../../audit/log-source.ts";
import { agentCalls, costUsd, runStatus } from "../../orchestrator/core/views.ts";
import { formatDuration, formatUsd, listed } from "../../util/text.ts";
import { checkoutRoot } from "../checkout.ts";
import { print, printJson } from "../terminal.ts";
import { readOrReport } from "./reading.ts";
import { findLog, logsInCheckout } from "./sources.ts";

export async function show(log: string, json: boolean): Promise<number> {
  const history = await readOrReport(await findLog(log), json, readHistory);
  if (!history) return 1;
  const { state, timeline } = history;
  const summary = {
    run: state.id,
    repository: state.terms.repository,
    status: runStatus(state),
    costUsd: costUsd(agentCalls(state)),
  };
  const rows = timeline.map(({ at, text, costUsd: spent }) => {
    const since = formatDuration(Date.parse(at) - Date.parse(state.startedAt));
    return `${`+${since}`.padStart(12)}  ${(spent === null ? "" : formatUsd(spent)).padStart(8)}  ${text}`;
  });
  const heading = `Run ${state.id} on ${summary.repository}, started ${state.startedAt}: ${summary.status}, cost ${formatUsd(summary.costUsd)}`;
  if (json) printJson({ ...summary, agents: Object.values(state.cards), timeline });
  else print(heading, rows.join("\n"));
  return 0;
}

export async function blame(path: string, json: boolean): Promise<number> {
  const inRepository = relative(await checkoutRoot(), resolve(path));
  const changes: FileHistory[] = [];
  for (const log of await logsInCheckout()) {
    const history = await readOrReport(logFile(log), json, readHistory);
    if (!history) return 1;
    changes.push(...changesTo(inRepository, history));
  }
  // Newest first, also among landings of the same moment.
  changes.reverse().sort((a, b) => b.at.localeCompare(a.at));
  if (json) printJson({ path: inRepository, changes });
  else print(changes.map(describe).join("\n\n") || `No run whose log is in this checkout changed ${path}.`);
  return 0;
}

function describe({ run, at, request, task, title, status, agent, model, files, tree, verdicts }: FileHistory): string {
  const where = request.pull ?? request.issue;
  const gates = verdicts.map(({ gate, result, flaky }) => `${gate} ${result}${flaky ? " (flaky)" : ""}`);
  return [
    `${at}  run ${run}`,
    `  request  ${request.digest} by ${request.by}${where ? ` on #${where}` : ""}${request.approvedBy ? `, approved by ${request.approvedBy}` : ""}`,
    `  task     ${task} (${status}): ${title}`,
    `  agent    ${agent ?? "none"}${agent ? `, ${model ?? "its default model"}` : ""}`,
    `  files    ${listed(files)}`,
    `  gates    ${gates.join(", ") || "none"}, on tree ${tree}`,
  ].join("\n");
}
