import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Agent } from "../../adapters/agent.ts";
import { adapterForVersion } from "../../adapters/definition.ts";
import { untried } from "../../adapters/evidence.ts";
import { toolPath } from "../../adapters/installation.ts";
import { loadAgents } from "../../adapters/registry.ts";
import { remoteSandbox } from "../../adapters/remote-access.ts";
import { type AgentStatus, agentStatus, unsupportedFeatures } from "../../adapters/status.ts";
import { loadOperatorSettings } from "../../config/operator.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import { untriedWarning } from "../../orchestrator/core/card-warnings.ts";
import { type ToolIdentity, toolIdentities } from "../../runner/agent/identity.ts";
import { type SeenLimits, seenRateLimits } from "../../runner/jobs/cooldowns.ts";
import { createLauncher } from "../../sandbox/launcher.ts";
import { openStore } from "../../store/open.ts";
import { becomeOwner } from "../../store/owner.ts";
import { errorMessage, UserError } from "../../util/errors.ts";
import { compact } from "../../util/lists.ts";
import { createSecrets } from "../../util/secrets.ts";
import { type CommandDefinition, example } from "../command.ts";
import { dotenvFolder } from "../dotenv.ts";
import { columns, print, printJson } from "../terminal.ts";

export const define: CommandDefinition = (program) => {
  program
    .command("agents")
    .description("List every agent: whether it can run here, and what its adapter has been proven on")
    .option("--json", "print one JSON array")
    .addHelpText("after", example("divisi agents"))
    .action(listAgents);
};

const localCredentials = "with `gateway` the agent never sees its key; with `key` it is given its own key only.";
const remoteCredentials = `with \`injected\` the sandbox's provider adds the key to the agent's calls; with \`key\` the agent holds its key.
A remote sandbox has no gateway. A budget is checked between calls of an agent, by what its tool reports, so each call in progress can pass it.`;

async function listAgents({ json }: { json?: boolean }): Promise<void> {
  const settings = loadOperatorSettings({ env: process.env, dotenvFolder: await dotenvFolder() });
  const agents = await loadAgents(settings);
  const all = agents.names().flatMap((name) => agents.find(name) ?? []);
  const identities = await identifyInstalled(all, settings);
  const asInstalled = (agent: Agent): Agent => ({
    ...agent,
    adapter: adapterForVersion(agent.adapter, identities.get(agent)?.versionText ?? ""),
  });
  const seen = await readLimits(settings);
  const rows = all.map((agent): AgentRow => {
    const [installed, version] = [asInstalled(agent), identities.get(agent)?.version ?? null];
    return {
      ...agentStatus(installed),
      version,
      warning: untriedWarning({ agent: agent.name, version, ...untried(installed.adapter, version) }),
      rateLimits: seen.filter((each) => each.agent === agent.name).map(({ agent: _, ...limits }) => limits),
    };
  });
  if (json) return printJson(rows);

  const chosen = agents.auto();
  console.log(agentTable(rows));
  for (const row of rows) {
    const { name, installed, usable, obstacle, warning } = row;
    const isWanted = installed || Object.hasOwn(settings.agents, name);
    if (isWanted && obstacle !== null) console.log(`${name}: ${obstacle}`);
    if (usable && warning !== null) console.log(warning);
    for (const line of accessLines(row)) print(line);
  }
  for (const agent of agents.usable().filter(({ automatic }) => automatic)) {
    for (const sentence of unsupportedFeatures(asInstalled(agent), { mcpServers: Object.keys(settings.mcpServers) }))
      console.log(sentence);
  }
  console.log(`\nCredentials: ${remoteSandbox(settings.sandbox) ? remoteCredentials : localCredentials}`);
  console.log(
    chosen ? `\`auto\` chooses ${chosen.name}.` : "`auto` has no agent to choose. Install one and set its key.",
  );
}

async function readLimits({ home, databaseUrl }: OperatorSettings): Promise<SeenLimits[]> {
  if (!databaseUrl && !existsSync(join(home, "store.db"))) return [];
  try {
    const store = await openStore({ home, databaseUrl, timeoutMs: 3000 });
    return await seenRateLimits(store.records).finally(() => store.close());
  } catch (error) {
    console.error(`The limits last seen could not be read. ${errorMessage(error)}`);
    return [];
  }
}

/** Each tool runs with no key and an empty home, so none can start a login. */
async function identifyInstalled(agents: Agent[], settings: OperatorSettings): Promise<Map<Agent, ToolIdentity>> {
  const installed = agents.flatMap((agent) => {
    const path = agent.adapter.versionArgs === null ? null : toolPath(agent.adapter, agent.configured);
    return path === null ? [] : [{ agent, path }];
  });
  if (installed.length === 0) return new Map();
  try {
    using owner = becomeOwner(settings.home);
    const launcher = await createLauncher({ settings, secrets: createSecrets(), owner: owner.id, warn: console.error });
    const identify = toolIdentities({ launcher, settings });
    return new Map(
      await pLimit(4).map(
        installed,
        async ({ agent, path }) => [agent, await identify({ adapter: agent.adapter, command: path })] as const,
      ),
    );
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    console.error(`No tool was asked for its version. ${error.message}`);
    return new Map();
  }
}

/** `version` is that of the installed tool. */
type AgentRow = AgentStatus & {
  version: string | null;
  warning: string | null;
  rateLimits: Omit<SeenLimits, "agent">[];
};

const credentialNames = {
  "api-key": "an API key",
  login: "the tool's own login",
  cloud: "its cloud's own credentials",
};

function accessLines({ name, usable, credential, rateLimits }: AgentRow): string[] {
  const lines = rateLimits.map(({ model, seenAt, limits }) => {
    const left = limits.map((each) => `${each.remaining}${each.limit ? ` of ${each.limit}` : ""} ${each.name}`);
    const resets = limits.flatMap(({ resetAt }) => resetAt ?? []).sort();
    const until = resets.length > 0 ? `, until ${resets.at(-1)}` : "";
    return `${name}: ${model} had ${left.join(", ")} left at ${seenAt}${until}.`;
  });
  if (!usable || !credential) return lines;
  const source = credential.variable ? `, from ${credential.variable}` : "";
  return [`${name}: It uses ${credentialNames[credential.kind]}${source}.`, ...lines];
}

function agentTable(rows: AgentRow[]): string {
  const lines = [
    ["AGENT", "STATE", "VERSION", "EVIDENCE", "CREDENTIALS", ""],
    ...rows.map((row) => [
      row.name === row.adapter ? [row.name, ...row.aliases].join(", ") : `${row.name} (${row.adapter})`,
      row.usable ? "usable" : row.installed ? "not set up" : "not installed",
      row.version ?? "-",
      [row.evidence, row.evidenceVersion].filter(Boolean).join(" "),
      row.credentials,
      compact([row.experimental && "experimental", row.dormant && "dormant"]).join(", "),
    ]),
  ];
  return `${columns(lines).join("\n")}\n`;
}
