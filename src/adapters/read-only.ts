// What an agent must be able to do without, to be shown a stranger's change.

import type { Tool } from "../orchestrator/core/model/values.ts";
import { listed } from "../util/text.ts";
import { modelAccess } from "./access.ts";
import type { Agent } from "./agent.ts";
import { allTools } from "./definition.ts";

export const readOnlyTools: Tool[] = ["read", "search"];

/**
 * Why the agent cannot review a fork's pull request, with the remedy. Null when it can be limited to reading.
 * Only the runner knows its `sandbox`.
 */
export function whyNotReadOnly(agent: Agent, model: string | null, sandbox?: string): string | null {
  const cause = findCause(agent, model, sandbox);
  const remedy =
    "Name one that can be limited in `review.agent` or `--agent`: `anthropic`, `openai`, or `claude` with an API key and a sandbox.";
  return cause && `\`${agent.name}\` cannot review a pull request from a fork: ${cause}. ${remedy}`;
}

function findCause({ adapter, configured }: Agent, model: string | null, sandbox?: string): string | null {
  const kept = allTools.filter((tool) => !readOnlyTools.includes(tool) && !adapter.withholds?.includes(tool));
  if (kept.length > 0) return `it cannot be kept from ${listed(kept)}`;
  if (configured.settings.args?.length) return "the operator gives it `args`, which could give tools back";
  if (sandbox === "none" && !adapter.readsOnlyWorktree) return "with no sandbox, it could read any file of the machine";
  if (configured.settings.login) return "it holds its own login";
  if (modelAccess(adapter, configured, model).provider?.format === undefined) {
    return "its key cannot be kept behind the gateway";
  }
  const needed = (adapter.passEnv ?? []).filter((name) => configured.env[name]);
  return needed.length > 0 ? `it must be given ${listed(needed)}` : null;
}
