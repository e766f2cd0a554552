import { compact, unique } from "../../util/lists.ts";
import type { AgentCard } from "./model/values.ts";

/** What a maintainer should know about the agents that were launched, each sentence once. */
export function cardWarnings(cards: AgentCard[]): string[] {
  return unique(compact(cards.flatMap((card) => [untriedWarning(card), ...(card.omissions ?? [])])));
}

/** A sentence for an agent that goes beyond what its adapter was tried with, or null. */
export function untriedWarning({
  agent,
  version,
  isExperimental,
  triedVersion,
}: Pick<AgentCard, "agent" | "version" | "isExperimental" | "triedVersion">): string | null {
  if (isExperimental) return `\`${agent}\` is experimental: its adapter is not tested with the real tool.`;
  if (!triedVersion) return null;
  return `\`${agent}\` is at version ${version}, far from the ${triedVersion} that its adapter was tried with.`;
}
