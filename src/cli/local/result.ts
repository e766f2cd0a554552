import type { RunState } from "../../orchestrator/core/model/state.ts";
import { agentCalls, auditLogPath, costUsd, runStatus, taskSummaries } from "../../orchestrator/core/views.ts";
import { formatUsd } from "../../util/text.ts";
import { print, printJson } from "../terminal.ts";
import { taskRows } from "../watch/lines.ts";

/** Prints how a run ended, and gives the exit status. */
export function printResult(run: RunState, head: string | null, json: boolean): number {
  const result = {
    run: run.id,
    status: runStatus(run),
    reason: run.outcome?.reason ?? null,
    branch: head && run.terms.branch,
    head,
    auditLog: head && auditLogPath(run.id),
    costUsd: costUsd(agentCalls(run)),
    tasks: taskSummaries(run),
  };

  if (json) printJson(result);
  else {
    const where = head
      ? `The work is on the branch ${result.branch}, with its log in ${result.auditLog}.`
      : "No branch was made.";
    const lines = [
      `Run ${run.id}: ${result.status}. ${result.reason ?? ""}`,
      ...taskRows(run),
      `Cost: ${formatUsd(result.costUsd)}`,
      where,
    ];
    print(...lines.map((line) => line.trimEnd()));
  }
  return result.status === "succeeded" || result.status === "no-change" ? 0 : 1;
}
