import { agentCalls, auditLogPath, costUsd, decisiveAttempt, unpricedAgents } from "../../orchestrator/core/views.ts";
import { compact, unique } from "../../util/lists.ts";
import { formatUsd, paragraphs } from "../../util/text.ts";
import { lastAttempted, type PullTask } from "../lineage.ts";
import { pullReview } from "../pull-review.ts";
import { attentionSection } from "./attention.ts";
import { detectionDetails, gateSummary, gateTable, taskRound } from "./gates.ts";
import { completionBlockers, type Head } from "./head.ts";
import { agentLabel, codeList, proofLabel, type ReadBlob, sandboxesUsed, taskLabel } from "./phrases.ts";
import { reviewSection } from "./review.ts";
import { bullets, code, folded, quotation, table } from "./safe.ts";
import type { Sections } from "./sections.ts";

/** Divisi's sections of a pull request's description. */
export async function descriptionSections(head: Head, read: ReadBlob): Promise<Sections> {
  return {
    attention: attentionSection(head),
    changes: paragraphs(
      reviewSection(pullReview(head.lineage, head.commit)),
      taskTable(head.lineage.tasks),
      await agentSummaries(head.lineage.tasks, read),
    ),
    testing: paragraphs(
      head.round && gateTable(head.run, head.round),
      bullets(runFacts(head)),
      detectionDetails(head.run.spec.policy),
    ),
    issue: issueLine(head),
  };
}

export function taskTable(tasks: PullTask[]): string {
  const rows = tasks.map((pullTask) => {
    const { task, planned, status, landed, history } = pullTask;
    const proof = landed && proofLabel(planned.task.landing);
    return [
      taskLabel(planned.task),
      status,
      landed?.commit ?? "",
      agentLabel(lastAttempted(pullTask)),
      status === "dropped" ? "" : compact([gateSummary(taskRound(task)), proof && `new tests: ${proof}`]).join("; "),
      costLabel(history.map((each) => each.task)),
    ];
  });
  return rows.length === 0 ? "" : table(["Task", "Status", "Commit", "Agent", "Gates", "Cost"], rows);
}

function costLabel(tasks: PullTask["task"][]): string {
  const attempts = tasks.flatMap((task) => task.attempts);
  return attempts.length === 0 ? "" : formatUsd(costUsd(attempts));
}

/** The agent's own summary of its work. It helps the reader, but proves nothing. */
async function agentSummary({ planned }: PullTask, read: ReadBlob): Promise<string> {
  const answer = decisiveAttempt(planned.task)?.report?.answer;
  return answer ? quotation(await read(answer), 1000) : "";
}

async function agentSummaries(tasks: PullTask[], read: ReadBlob): Promise<string> {
  const lines = await Promise.all(
    tasks.map(async (task) => {
      const summary = task.landed && (await agentSummary(task, read));
      return summary && paragraphs(code(task.id), summary);
    }),
  );
  return compact(lines).length === 0 ? "" : folded("What the agents say they did", paragraphs(...lines));
}

function runFacts({ lineage }: Head): string[] {
  const runs = lineage.runs.map(({ state }) => state);
  const sandboxes = unique(runs.flatMap((run) => sandboxesUsed(run)));
  const cost = costUsd(runs.flatMap(agentCalls));
  const unpriced = unique(runs.flatMap(unpricedAgents));
  const logs = lineage.runs.filter(({ publication }) => publication.head).map(({ state }) => auditLogPath(state.id));
  const besides = runs.some(({ reviewerCalls }) => reviewerCalls.length > 0) ? "planning and review" : "planning";
  return compact([
    sandboxes.length > 0 && `Sandbox: ${codeList(sandboxes)}`,
    cost !== null &&
      `Cost with ${besides}: ${formatUsd(cost)}${unpriced.length > 0 ? `, and an unknown sum for ${codeList(unpriced)}` : ""}`,
    logs.length > 0 && `Audit log: ${codeList(logs)}; check with \`divisi audit verify\``,
  ]);
}

function issueLine(head: Head): string {
  const issue = head.lineage.runs[0]?.state.spec.issue;
  const isComplete =
    completionBlockers(head).length === 0 && head.lineage.tasks.every(({ status }) => status !== "dropped");
  return issue ? `${isComplete ? "Closes" : "Refs"} #${issue}` : "";
}
