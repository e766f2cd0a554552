import type { Effort, Tool } from "../orchestrator/core/model/values.ts";
import { listed } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { allTools } from "./definition.ts";

interface Asked {
  mcpServers: string[];
  tools?: Tool[] | null;
  effort?: Effort | null;
}

/** A sentence for each thing that is asked of an agent and that its tool has no way to do. */
export function whatIsIgnored({ name, adapter }: Agent, { mcpServers, tools, effort }: Asked): string[] {
  const kept = allTools.filter((tool) => tools && !tools.includes(tool) && !adapter.withholds?.includes(tool));
  return [
    mcpServers.length > 0 && !adapter.mcp && `takes no MCP servers, so it runs without ${listed(mcpServers)}`,
    kept.length > 0 && `cannot be kept from ${listed(kept)}, which the role's \`tools\` leave out`,
    effort && !adapter.takesEffort && `has no setting for effort, so \`${effort}\` changes nothing`,
  ].flatMap((what) => (what ? [`\`${name}\` ${what}.`] : []));
}
