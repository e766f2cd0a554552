import { agentCalls, auditLogPath, costUsd, decisiveAttempt, unpricedAgents } from "../../orchestrator/core/views.ts";
import { present, unique } from "../../util/lists.ts";
import { formatUsd, paragraphs } from "../../util/text.ts";
import type { PullTask } from "../lineage.ts";
import { lastWorked } from "../lineage.ts";
import { attention } from "./attention.ts";
import { gateSummary, gateTable, roundOf } from "./gates.ts";
import { type Head, shortfalls } from "./head.ts";
import { bullets, code, folded, quotation, table } from "./safe.ts";
import type { Sections } from "./sections.ts";
import { agentLabel, names, proofLabel, type ReadBlob, sandboxesOf, taskLabel } from "./words.ts";

/** Divisi's parts of a pull request's description. */
export async function description(head: Head, read: ReadBlob): Promise<Sections> {
  return {
    attention: attention(head),
    changes: paragraphs(taskTable(head.lineage.tasks), await accounts(head.lineage.tasks, read)),
    testing: paragraphs(head.round && gateTable(head.run, head.round), bullets(facts(head))),
    issue: issueLine(head),
  };
}

export function taskTable(tasks: PullTask[]): string {
  const rows = tasks.map((pullTask) => {
    const { task, planned, status, landed, history } = pullTask;
    const proof = landed && proofLabel(planned.task.landing?.proof);
    return [
      taskLabel(planned.task),
      status,
      landed?.commit ?? "",
      agentLabel(lastWorked(pullTask)),
      status === "dropped" ? "" : present([gateSummary(roundOf(task)), proof && `new tests: ${proof}`]).join("; "),
      costLabel(history.map((each) => each.task)),
    ];
  });
  return rows.length === 0 ? "" : table(["Task", "Status", "Commit", "Agent", "Gates", "Cost"], rows);
}

function costLabel(tasks: PullTask["task"][]): string {
  const attempts = tasks.flatMap((task) => task.attempts);
  return attempts.length === 0 ? "" : formatUsd(costUsd(attempts));
}

/** What the agent said when it had done the task: a help to the reader, and no proof. */
export async function accountOf({ planned }: PullTask, read: ReadBlob): Promise<string> {
  const answer = decisiveAttempt(planned.task)?.report?.answer;
  return answer ? quotation(await read(answer), 1000) : "";
}

async function accounts(tasks: PullTask[], read: ReadBlob): Promise<string> {
  const lines = await Promise.all(
    tasks.map(async (task) => {
      const account = task.landed && (await accountOf(task, read));
      return account && paragraphs(code(task.id), account);
    }),
  );
  return present(lines).length === 0 ? "" : folded("What the agents say they did", paragraphs(...lines));
}

function facts({ lineage }: Head): string[] {
  const runs = lineage.runs.map(({ state }) => state);
  const sandboxes = unique(runs.flatMap((run) => sandboxesOf(run, agentCalls(run))));
  const cost = costUsd(runs.flatMap(agentCalls));
  const unpriced = unique(runs.flatMap(unpricedAgents));
  const logs = lineage.runs.filter(({ delivery }) => delivery.head).map(({ state }) => auditLogPath(state.id));
  return present([
    sandboxes.length > 0 && `Sandbox: ${names(sandboxes)}`,
    cost !== null &&
      `Cost with planning: ${formatUsd(cost)}${unpriced.length > 0 ? `, and an unknown sum for ${names(unpriced)}` : ""}`,
    logs.length > 0 && `Audit log: ${names(logs)}; check with \`divisi audit verify\``,
  ]);
}

function issueLine(head: Head): string {
  const issue = head.lineage.runs[0]?.state.terms.issue;
  const isWhole = shortfalls(head).length === 0 && head.lineage.tasks.every(({ status }) => status !== "dropped");
  return issue ? `${isWhole ? "Closes" : "Refs"} #${issue}` : "";
}
