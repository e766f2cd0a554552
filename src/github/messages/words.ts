// Small phrases that comments, checks and descriptions share.

import type { Proof } from "../../orchestrator/core/model/gate.ts";
import type { AgentCall, RunState, Task } from "../../orchestrator/core/model/state.ts";
import { decisiveAttempt, runStatus, taskAgent } from "../../orchestrator/core/views.ts";
import type { Problem } from "../../util/errors.ts";
import { paragraphs } from "../../util/text.ts";
import { bullets, code, prose } from "./safe.ts";

/** A blob as text. Output expires, and then a note says so. */
export type ReadBlob = (digest: string) => Promise<string>;

/** A command, spelt out as people must type it. */
export function orchestrate(words: string = ""): string {
  return code(`/orchestrate ${words}`);
}

export const retryOrDrop = `${orchestrate("retry")} runs the missing tasks again, and ${orchestrate("drop TASK")} does without one.`;

/** Names that others chose, as inline code. */
export function names(items: readonly string[], most: number = 10): string {
  const shown = items.slice(0, most).map((item) => code(item, 120));
  return [...shown, ...(items.length > most ? [`and ${items.length - most} more`] : [])].join(", ");
}

export function statusLabel(run: RunState): string {
  return runStatus(run).replace("awaiting-", "awaiting ");
}

export function taskLabel({ outline }: Task): string {
  return `${code(outline.id)} ${prose(outline.title, 160)}`;
}

export function agentLabel(task: Task): string {
  const model = decisiveAttempt(task)?.route.model;
  return prose([taskAgent(task), model && `(${model})`].filter(Boolean).join(" "), 120);
}

export function proofLabel(proof: Proof | "running" | null | undefined): string | null {
  if (proof === "failed-before") return "fails before, passes after";
  return proof === "passed-before" ? "passed before too" : null;
}

export function sandboxesOf(run: RunState, calls: AgentCall[]): string[] {
  const ofAgents = calls.map(({ launch }) => launch && run.cards[launch.card]?.reach.sandbox);
  return [run.tipRound?.sandbox, ...ofAgents].filter((sandbox) => typeof sandbox === "string");
}

export function problemText({ cause, remedy }: Problem): string {
  const [first = "", ...items] = remedy.split("\n- ");
  return paragraphs(`${prose(cause, 2000)} ${prose(first, 2000)}`, bullets(items.map((item) => prose(item))));
}
