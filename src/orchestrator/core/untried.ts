import type { AgentCard } from "./model/values.ts";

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
