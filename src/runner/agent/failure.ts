import { stripVTControlCharacters } from "node:util";
import type { ModelAccess } from "../../adapters/access.ts";
import type { Agent } from "../../adapters/agent.ts";
import type { Report } from "../../adapters/report.ts";
import type { Exit } from "../../sandbox/launch.ts";
import { clip, formatDuration, listed } from "../../util/text.ts";
import type { AgentResult, Assignment } from "./assignment.ts";

/** Why the agent must not start, or null. */
export function precheck(agent: Agent, { model, prompt, task, isReview, apply }: Assignment): AgentResult["failure"] {
  const name = `\`${agent.name}\``;
  const obstacle = agent.obstacle();
  if (obstacle !== null) return { kind: "infrastructure", reason: `${name} cannot run. ${obstacle}` };
  if (task === null && !agent.canPlan) {
    const what = isReview ? "review. Set `review.agent`" : "plan. Set `planner.agent`";
    return { kind: "work", reason: `${name} cannot ${what}.` };
  }
  if (model !== null && !agent.choosesModel) {
    return { kind: "work", reason: `${name} cannot choose a model. Remove the model \`${model}\`.` };
  }
  if (apply !== undefined && !agent.configured.settings.apply) {
    return { kind: "work", reason: `${name} may not apply a plan. The operator can allow it with \`apply: true\`.` };
  }
  const bytes = Buffer.byteLength(prompt);
  if (agent.maxPromptBytes === null || bytes <= agent.maxPromptBytes) return null;
  return {
    kind: "work",
    reason: `The prompt is ${bytes} bytes, and ${name} takes at most ${agent.maxPromptBytes}. Shorten the request, or choose another agent.`,
  };
}

type Failure = AgentResult["failure"];

interface FinishedLaunch {
  agent: Agent;
  assignment: Assignment;
  access: ModelAccess;
  exit: Exit;
  report: Report;
  /** The provider's last answer to the gateway, if it was an error. */
  providerError: Failure;
}

/** The kind comes from HTTP status, structured events and the exit status, in that order, and never from prose. */
export function classifyFailure(finished: FinishedLaunch): Failure {
  const failure = classify(finished);
  return failure?.kind === "auth" ? { ...failure, reason: `${failure.reason} ${keyAdvice(finished)}` } : failure;
}

function classify({ agent, assignment, exit, report, providerError }: FinishedLaunch): Failure {
  const name = `\`${agent.name}\``;
  if (exit.ending === "not-started") {
    return { kind: "infrastructure", reason: `${name} could not be started. Check it with \`divisi agents\`.` };
  }
  if (assignment.signal.aborted && exit.ending === "stopped") return { kind: "work", reason: `${name} was stopped.` };
  // A side call, such as one for a title, may fail while the work succeeds. Plain text may be just the error, though.
  const succeeded = exit.code === 0 && agent.adapter.readLine && report.failure === null && report.answer !== "";
  if (providerError !== null && !succeeded) return providerError;

  const reported = report.failure && {
    ...report.failure,
    reason: sentence(`${name} failed: ${report.failure.reason}`),
  };
  if (reported !== null && reported.kind !== "work") return reported;
  if (exit.ending === "timed-out") {
    return { kind: "work", reason: `${name} timed out after ${formatDuration(assignment.timeoutMs)}.` };
  }
  if (exit.code === 0) return reported;
  const how = exit.code === null ? "was killed" : `exited with status ${exit.code}`;
  return {
    kind: agent.adapter.exitKinds?.[exit.code ?? -1] ?? "work",
    reason: reported?.reason ?? sentence(`${name} ${how}${lastLineSuffix(exit.output)}`),
  };
}

function keyAdvice({ agent, access }: FinishedLaunch): string {
  if (agent.configured.settings.login) return "Log in with the tool again.";
  const variables = access.key === null ? agent.secretVariables : [access.key.variable];
  return `Check ${variables.length === 0 ? "its credentials" : listed(variables)}.`;
}

function lastLineSuffix(output: string): string {
  const end = output.trimEnd();
  const line = stripVTControlCharacters(end.slice(end.lastIndexOf("\n") + 1)).trim();
  return line === "" || line.startsWith("{") ? "" : `: ${clip(line, 200)}`;
}

function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
