// Small phrases that comments, checks and descriptions share.
import type { Proof } from "../../orchestrator/model/gate.ts";
import type { AgentCall, RunState, Task } from "../../orchestrator/model/state.ts";
import { taskAgent, tellingAttempt } from "../../orchestrator/views.ts";
import { code, prose } from "./safe.ts";

/** A blob as text. Output expires, and then a note says so. */
export type ReadBlob = (digest: string) => Promise<string>;

export function command(words: string = ""): string {
  return code(`/orchestrate ${words}`);
}

/** Names that others chose, as inline code. */
export function names(items: readonly string[], most: number = 10): string {
  const shown = items.slice(0, most).map((item) => code(item, 120));
  return [...shown, ...(items.length > most ? [`and ${items.length - most} more`] : [])].join(", ");
}

export function taskLabel({ outline }: Task): string {
  return `${code(outline.id)} ${prose(outline.title, 160)}`;
}

export function agentLabel(task: Task): string {
  const model = tellingAttempt(task)?.route.model;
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

export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

export function present<Item>(items: (Item | false | null | undefined | "")[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}
