import { compact } from "../../util/lists.ts";
import { formatDuration, formatUsd, listed, plural, shortCommand } from "../../util/text.ts";
import { cardWarnings } from "./card-warnings.ts";
import { planForecast } from "./forecast.ts";
import type { EventData, RunEvent } from "./model/events.ts";
import type { Round } from "./model/gate.ts";
import type { AgentRoute } from "./model/policy.ts";
import type { RunState } from "./model/state.ts";
import { countObjections } from "./review.ts";
import { verdictLabel } from "./views.ts";
import { workId } from "./work.ts";

/** A line for someone who follows a run, given the state before the event. Null for bookkeeping. */
export function describeEvent(before: RunState | null, { type, data }: RunEvent): string | null {
  const taskId = (candidate: number): string => before?.queue.find(({ id }) => id === candidate)?.task ?? "?";
  switch (type) {
    case "run.requested": {
      const { setup, gates } = data.policy;
      const steps = [...(setup ? [{ ...setup, name: "set-up" }] : []), ...gates];
      const shown = steps.map(
        ({ name, run, detected }) => `${name} \`${shortCommand(run)}\`${detected ? " (detected)" : ""}`,
      );
      const checks =
        gates.length > 0 ? `Checked by ${shown.join(", ")}.` : "There are no gates, so the work is unverified.";
      const warning = data.unmetered ? ` ${unmeteredWarning(data.unmetered)}` : "";
      return `Requested by ${data.by}, from ${data.start.commit.slice(0, 8)}. ${checks}${warning}`;
    }
    case "agent.described": {
      const { agent, isUnmetered } = data.card;
      const isNews = isUnmetered && !before?.spec.unmetered?.includes(agent);
      const known = cardWarnings(Object.values(before?.cards ?? {}));
      const warnings = cardWarnings([data.card]).filter((warning) => !known.includes(warning));
      return compact([...warnings, isNews && unmeteredWarning([agent])]).join(" ") || null;
    }
    case "base.prepared":
      return `Set-up ${data.setup.ok ? "passed" : "failed"} on the base in ${formatDuration(data.setup.durationMs)}.`;
    case "base.gated":
      if (data.reusedFrom) return `Base: green, as run ${data.reusedFrom} found within a day.`;
      return data.verdicts.length > 0 ? `Base: ${formatVerdicts(data)}.` : null;
    case "plan.started":
      return `Planning with ${formatRoute(data.route)}`;
    case "plan.answered":
      if (data.message)
        return `The planner's ${data.message.kind}${formatCost(data.usage.costUsd)}: ${data.message.text}`;
      return (
        data.failure?.reason ??
        compact([
          `Planned ${plural(data.plan?.tasks.length ?? 0, "task")}${formatCost(data.usage.costUsd)}.`,
          before && data.plan && planForecast(before.spec, data.plan.tasks),
        ]).join(" ")
      );
    case "plan.accepted":
      return before?.spec.plan ? planForecast(before.spec, before.spec.plan.tasks) : null;
    case "approval.requested":
      return `Waiting for approval. ${data.reasons.join(" ")}`;
    case "plan.approved":
      return `Approved by ${data.by}.`;
    case "run.steered":
      return `Instructions by ${data.by}: ${data.text}`;
    case "attempt.started":
      return `${data.task}: started with ${formatRoute(data.route)}`;
    case "attempt.finished": {
      // After a failure there may have been a change that could not be kept.
      const otherwise = data.failure ? "left no usable change" : "changed nothing";
      const changed = data.change ? `changed ${listed(data.change.files, 5)}` : otherwise;
      return `${data.work.slice(0, data.work.lastIndexOf("."))}: the agent ${changed}${formatCost(data.usage.costUsd)}.`;
    }
    case "attempt.accepted":
      return data.widened.length > 0
        ? `${data.task}: also changed ${listed(data.widened)}, which it did not own.`
        : null;
    case "attempt.failed":
      return `${data.task}: the attempt failed (${data.failure.kind}). ${data.failure.reason}`;
    case "candidate.gated":
      return data.verdicts.length > 0 || data.spared ? `${taskId(data.candidate)}: ${formatVerdicts(data)}.` : null;
    case "candidate.blamed":
      return `${taskId(data.candidate)}: the change was refused. ${data.failure.reason}`;
    case "task.landed":
      return `${data.task}: landed as ${data.commit.slice(0, 8)}.`;
    case "task.ended":
      return `${data.task}: ${data.status}. ${data.reason ?? ""}`.trim();
    case "proof.finished":
      return describeEvidence(data);
    case "review.started":
      return `Reviewing ${data.subject.commit.slice(0, 8)} with ${formatRoute(data.route)}`;
    case "review.answered":
      return (
        data.failure?.reason ??
        `Reviewed${formatCost(data.usage.costUsd)}: ${countObjections(data.review) || "nothing stands in the way"}.`
      );
    case "review.failed":
      return "No usable review could be had.";
    case "wait.started":
      if (data.work === workId.stopping) return data.reason;
      return `${data.task ?? "The run"} waits until ${data.until}. ${data.reason}`;
    case "work.delayed":
      return `${data.work} is delayed by an infrastructure error, and will be tried again. ${data.reason}`;
    case "limit.lowered":
      return `The operator has lowered the tasks at once to ${data.parallel}.`;
    case "run.halted":
      return data.reason;
    case "run.ended":
      return `Run ${data.status}${formatCost(data.costUsd)}.`;
    default:
      return null;
  }
}

export function unmeteredWarning(agents: string[]): string {
  return `The budget may not hold for ${listed(agents)}, whose model calls cannot be priced as they are made. The operator can add \`prices\` for a model that has none.`;
}

function formatVerdicts(round: Round): string {
  const results = round.verdicts.map(({ gate, result, flaky, overLimit, durationMs }) =>
    result === "not-run"
      ? `${gate} not run`
      : `${gate} ${verdictLabel({ result, flaky, overLimit })} in ${formatDuration(durationMs)}`,
  );
  const spared = (round.spared ?? []).map((gate) => `${gate} not run: paths unchanged`);
  return [...results, ...spared].join(", ");
}

/** It ends the sentence. */
function formatRoute({ agent, model, reason }: AgentRoute): string {
  return compact([model ? `${agent} (${model}).` : `${agent}.`, reason]).join(" ");
}

function formatCost(usd: number | null): string {
  return usd === null ? "" : `, for ${formatUsd(usd)}`;
}

function describeEvidence({ task, proof, notices = [] }: EventData<"proof.finished">): string | null {
  const findings = compact([
    proof === "failed-before" && "fails before, passes after",
    proof === "passed-before" && "passed before too",
    notices.some(({ kind }) => kind === "changed-behaviour") && "old tests fail on its code",
    notices.some(({ kind }) => kind === "unchecked-tests") && "old tests no longer build or load",
  ]);
  return findings.length === 0 ? null : `${task}: its tests: ${findings.join("; ")}.`;
}
