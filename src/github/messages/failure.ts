import type { SetupResult } from "../../orchestrator/core/model/gate.ts";
import { runKinds } from "../../orchestrator/core/model/run-kinds.ts";
import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import type { Failure } from "../../orchestrator/core/model/values.ts";
import { lastWords } from "../../orchestrator/core/results.ts";
import { paragraphs } from "../../util/text.ts";
import { kindsOnGitHub } from "../run-kinds.ts";
import { blockedHostsNote, taskBlockedHosts } from "./gates.ts";
import { orchestrate, type ReadBlob } from "./phrases.ts";
import { folded, output } from "./safe.ts";

const maxOutputs = 5;

/** The evidence of failure, for a run that has no check run to show it in. */
export async function whyNothingLanded(run: RunState, read: ReadBlob): Promise<string> {
  const setup = failedSetup(run);
  const outputs = [
    { label: "Output of set-up", digest: setup?.output },
    { label: "Why the plan was not accepted", digest: run.plan ? null : run.plannerCalls.at(-1)?.failure?.evidence },
    ...run.tasks.map((task) => ({ label: `Why ${task.outline.id} failed`, digest: lastFailure(task)?.evidence })),
  ].flatMap(({ label, digest }) => (digest ? [{ label, digest }] : []));
  const shown = await Promise.all(
    outputs.slice(0, maxOutputs).map(async ({ label, digest }) => folded(label, output(await read(digest), 5000))),
  );
  const blocked = [
    ...((run.base.round ?? run.base.prepared)?.blockedHosts ?? []),
    ...run.plannerCalls.flatMap(({ report }) => report?.blockedHosts ?? []),
    ...run.tasks.flatMap(taskBlockedHosts),
  ];
  return paragraphs(...shown, blockedHostsNote(blocked));
}

export function whatToTry(run: RunState): string {
  const retry = orchestrate("retry");
  const { command: kind, pull } = run.spec;
  const { onFailure } = kindsOnGitHub[kind];
  // On a pull request the bare command asks for nothing, but `retry` plans the same request again.
  const [startOver, replan] = pull === null ? [orchestrate(), ""] : [orchestrate("<instructions>"), "retry"];
  const resume = run.plan ? "retry" : replan;
  if (runKinds[kind].reviewsOnly) {
    return `Comment ${orchestrate("review")} to try again. \`--agent\`, \`--model\` and \`--budget\` choose who reads it, and for how much.`;
  }
  if (runKinds[kind].gatesOnly)
    return `Use the check's Re-run to try again${failedSetup(run) ? `, or ${orchestrate("fix")} to mend set-up` : ""}.`;
  if (failedSetup(run)) return `Once set-up works, comment ${orchestrate(resume)}.`;
  if (run.approval.status === "waiting")
    return `Comment ${runKinds[kind].repairs ? orchestrate("fix") : startOver} to plan again.`;
  if (run.halt?.status === "skipped") {
    return run.budgetReached?.limit === "day"
      ? `Comment ${retry} tomorrow, or ask the operator to raise the limit.`
      : `Comment ${orchestrate(`${resume} --budget USD`.trim())} to go on with a new budget.`;
  }
  if (!run.plan) {
    const reply = lastWords(run).length > 0 ? " If the planner has asked something, reply here first." : "";
    return `Comment ${startOver} to try again, with clearer instructions, another \`--agent\`, or a \`divisi-plan\` block of your own.${reply}`;
  }
  if (onFailure === "remove-by-agent")
    return `Comment ${orchestrate("<instructions>")} to have an agent take the work out.`;
  if (onFailure === "inspect-infrastructure")
    return `Look at the infrastructure's state, then plan again with ${startOver}.`;
  if (run.tasks.every(({ end }) => end?.held || end?.status !== "failed") && run.tasks.some(({ end }) => end?.held)) {
    return "Apply the held patch yourself, with `git apply`.";
  }
  return `Comment ${retry} to try again (\`--agent\` and \`--model\` choose who), or ${orchestrate("<instructions>")} to plan anew.`;
}

export function failedSetup({ base }: RunState): SetupResult | null {
  const setup = base.prepared?.setup ?? base.round?.setup;
  return setup && !setup.ok ? setup : null;
}

export function lastFailure({ end, attempts, originFailure }: Task): Failure | null {
  if (end?.status !== "failed" || end.held) return null;
  return attempts.findLast(({ failure }) => failure)?.failure ?? originFailure;
}
