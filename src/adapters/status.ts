import type { AgentCard, RoleTool, Tool } from "../orchestrator/core/model/values.ts";
import { listed } from "../util/text.ts";
import { modelAccess } from "./access.ts";
import type { Agent } from "./agent.ts";
import { type Adapter, allTools } from "./definition.ts";
import { isExperimental } from "./evidence.ts";
import { toolPath } from "./installation.ts";
import { injectedHeaders } from "./remote-access.ts";

/** What is known about an agent on this machine without starting anything. */
export interface AgentStatus {
  name: string;
  adapter: string;
  aliases: string[];
  title: string;
  installed: boolean;
  usable: boolean;
  /** Why it is not usable, with the remedy. */
  obstacle: string | null;
  evidence: Adapter["evidence"];
  evidenceVersion: string | null;
  experimental: boolean;
  dormant: boolean;
  credentials: AgentCard["reach"]["credentials"];
  gateway: boolean;
  /** Null when it has none. `variable` is null for one that is not in the environment. */
  credential: { kind: "api-key" | "login" | "cloud"; variable: string | null } | null;
  choosesModel: boolean;
  mcp: boolean;
  withholds: readonly Tool[];
  takesEffort: boolean;
  note: string | null;
}

export function agentStatus(agent: Agent): AgentStatus {
  const { adapter, configured } = agent;
  const obstacle = agent.obstacle();
  const credentials = credentialDelivery(agent);
  return {
    name: agent.name,
    adapter: adapter.name,
    aliases: agent.name === adapter.name ? (adapter.aliases ?? []) : [],
    title: adapter.title,
    installed: adapter.command === undefined || toolPath(adapter, configured) !== null,
    usable: obstacle === null,
    obstacle,
    evidence: adapter.evidence,
    evidenceVersion: adapter.evidenceVersion ?? null,
    experimental: isExperimental(adapter),
    dormant: adapter.dormant ?? false,
    credentials,
    gateway: credentials === "gateway",
    credential: credentialOf(agent),
    choosesModel: agent.choosesModel,
    mcp: adapter.mcp ?? false,
    withholds: adapter.withholds ?? [],
    takesEffort: adapter.takesEffort ?? false,
    note: adapter.note ?? null,
  };
}

function credentialOf({ adapter, configured }: Agent): AgentStatus["credential"] {
  const { env, settings } = configured;
  if (settings.login) return { kind: "login", variable: adapter.login?.passEnv?.find((name) => env[name]) ?? null };
  const { key, provider } = modelAccess(adapter, configured, null);
  if (key !== null) return { kind: "api-key", variable: key.variable };
  return provider?.cloud ? { kind: "cloud", variable: null } : null;
}

function credentialDelivery({ adapter, configured, secretVariables }: Agent): AgentStatus["credentials"] {
  if (configured.settings.login) return "login";
  const access = modelAccess(adapter, configured, null);
  if (injectedHeaders(access, configured, [])) return "injected";
  if (!configured.remote && access.provider?.format !== undefined) return "gateway";
  return secretVariables.length > 0 ? "key" : "none";
}

interface Requested {
  mcpServers: string[];
  tools?: RoleTool[] | null;
}

/** One sentence for each requested feature that the agent's tool does not support. */
export function unsupportedFeatures({ name, adapter }: Agent, { mcpServers, tools }: Requested): string[] {
  const kept = allTools.filter((tool) => tools && !tools.includes(tool) && !adapter.withholds?.includes(tool));
  return [
    mcpServers.length > 0 && !adapter.mcp && `takes no MCP servers, so it runs without ${listed(mcpServers)}`,
    kept.length > 0 && `cannot be kept from ${listed(kept)}, which the role's \`tools\` leave out`,
    tools?.includes("web") &&
      !adapter.web &&
      "has no switch for `web`, so it has only the web tools that it offers by itself",
  ].flatMap((what) => (what ? [`\`${name}\` ${what}.`] : []));
}
