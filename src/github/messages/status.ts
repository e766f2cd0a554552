import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import {
  agentCalls,
  attemptsUsed,
  costUsd,
  hasCommitsToPublish,
  isLive,
  requestedTasks,
  taskStatus,
  unpricedAgents,
} from "../../orchestrator/core/views.ts";
import { present } from "../../util/lists.ts";
import { formatUsd, paragraphs, plural } from "../../util/text.ts";
import type { Delivery } from "../delivery.ts";
import { whyNothingLanded } from "./failure.ts";
import { flakyGates, gateSummary, roundOf } from "./gates.ts";
import { bullets, code, prose, table } from "./safe.ts";
import { agentLabel, names, orchestrate, type ReadBlob, statusLabel, taskLabel } from "./words.ts";

export interface Status {
  run: RunState;
  delivery: Delivery | null;
  waits: string[];
  /** What was left out of the request. */
  omissions: string[];
  /** The run's page on the dashboard. */
  url: string | null;
  read: ReadBlob;
}

/** The run's one edited comment. It holds no clock, so it changes only when the run does. */
export async function statusComment({ run, delivery, waits, omissions, url, read }: Status): Promise<string> {
  const rows = run.tasks.map((task) => [taskLabel(task), taskStatus(run, task), agentLabel(task), noteOn(run, task)]);
  const notes = [
    ...(run.terms.command === "regate" ? [] : gateNotes(run)),
    ...budgetNotes(run),
    ...omissions.map((omission) => prose(omission)),
  ];
  return paragraphs(
    `**Divisi: ${statusLabel(run)}.** ${headline(run, delivery)}`.trim(),
    waits.length > 0 && bullets(waits),
    rows.length > 0 && table(["Task", "Status", "Agent", "Notes"], rows),
    run.outcome?.status === "failed" && !hasCommitsToPublish(run) && (await whyNothingLanded(run, read)),
    notes.length > 0 && bullets(notes),
    footer(run, url),
  );
}

function headline(run: RunState, delivery: Delivery | null): string {
  const tasks = requestedTasks(run);
  const landed = tasks.filter(({ end }) => end?.status === "landed").length;
  const reason = run.outcome?.reason ?? run.halt?.reason;
  return present([
    landed > 0 && !run.cancel && `${landed} of ${plural(tasks.length, "task")} landed.`,
    run.terms.command === "regate" && `Gates on the head: ${gateSummary(run.tipRound) || "no result"}.`,
    reason && prose(reason),
    run.cancel && "Nothing was published.",
    delivery?.carriedBy && `The branch or its base moved, so run ${code(delivery.carriedBy)} carries the work on.`,
    delivery?.problem && `Publishing was refused; ${orchestrate("retry")} tries again.`,
    delivery?.head && delivery.pull && `The work is in #${delivery.pull}.`,
  ]).join(" ");
}

function noteOn(run: RunState, task: Task): string {
  const { end, attempts, landing } = task;
  const used = attemptsUsed(task);
  if (landing) {
    const flaky = flakyGates(roundOf(task));
    return present([used > 1 && `On attempt ${used}.`, flaky.length > 0 && `Flaky: ${names(flaky)}.`]).join(" ");
  }
  if (end) return end.reason === run.outcome?.reason ? "" : prose(end.reason ?? "", 500);

  const failure = attempts.findLast((attempt) => attempt.failure)?.failure ?? task.originFailure;
  if (failure) {
    return `Attempt ${used + 1} of ${run.terms.policy.attempts}. Last time: ${prose(failure.reason, 300)}`;
  }
  const awaited = run.tasks.filter((other) => !other.end && task.outline.needs.includes(other.outline.id));
  if (awaited.length > 0) return `Needs ${names(awaited.map(({ outline }) => outline.id))}.`;
  return attempts.some(isLive) && !attempts.some(({ launch }) => launch) ? "Starting." : "";
}

function gateNotes({ terms: { policy }, base }: RunState): string[] {
  const detected = present([
    policy.setup?.detected && `set-up ${code(policy.setup.run)}`,
    ...policy.gates.map((gate) => gate.detected && `gate ${code(gate.name)} as ${code(gate.run)}`),
  ]);
  const red = (base.round?.verdicts ?? []).filter(
    ({ result }) => result !== "passed" && base.round?.setup?.ok !== false,
  );
  return present([
    detected.length > 0 && `Detected ${detected.join(", ")}.`,
    policy.gates.length === 0 && "No gate was found, so the work is unverified. Name `gates` in `.github/divisi.yml`.",
    ...red.map(
      ({ gate, tests }) =>
        `${code(gate)} was red before any change. ${
          tests
            ? "A task may break no test that passed."
            : "It has no report to compare, so it blocks nothing until a commit turns it green."
        }`,
    ),
  ]);
}

function budgetNotes(run: RunState): string[] {
  const { budgetUsd, dailyBudgetUsd } = run.terms.policy;
  const unpriced = unpricedAgents(run);
  if ((budgetUsd === null && dailyBudgetUsd === null) || unpriced.length === 0) return [];
  return [
    `The budget cannot be enforced for ${names(unpriced)}, whose cost is unknown. The operator can add \`prices\` to \`server.yml\`.`,
  ];
}

function footer(run: RunState, url: string | null): string {
  const cost = costUsd(agentCalls(run));
  const parts = present([
    `Run ${url ? `[${code(run.id)}](${url})` : code(run.id)}`,
    cost !== null && `cost ${formatUsd(cost)}`,
    !run.outcome && !run.cancel && `${orchestrate("cancel")} stops it`,
  ]);
  return `<sub>${parts.join(" · ")}</sub>`;
}
