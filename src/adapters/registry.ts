import type { AgentSettings, OperatorSettings } from "../config/settings.ts";
import { agentKey } from "../config/settings.ts";
import { UserError } from "../util/errors.ts";
import { suggestion } from "../util/quoting.ts";
import type { Agent } from "./agent.ts";
import { checkSettings, makeAgent } from "./agent.ts";
import type { Adapter } from "./definition.ts";
import { isExperimental } from "./evidence.ts";
import { loadPlugins } from "./plugins.ts";
import { remoteSandbox } from "./remote-access.ts";
import { builtInAdapters } from "./tools/index.ts";

export interface Agents {
  /** Every name, in the registry's spelling. */
  names(): string[];
  /** Null for an unknown name. Letter case, aliases, and `-` against `_` make no difference. */
  find(name: string): Agent | null;
  /** Those whose tool and credentials are here, in the order that `auto` prefers. It starts no process. */
  usable(): Agent[];
  /** What `auto` stands for: among the usable agents, or among these that runners offer. */
  auto(offered?: string[]): Agent | null;
}

/** The built-in adapters and plugins, with the operator's settings. */
export async function loadAgents(
  settings: Pick<OperatorSettings, "agents" | "plugins" | "env" | "home"> & { sandbox?: string },
): Promise<Agents> {
  const plugins = await loadPlugins(settings);
  return registerAgents([...builtInAdapters, ...plugins], settings);
}

/** The operator's own agents come first, since `auto` should prefer what was set up on purpose. Then come proven ones. */
export function registerAgents(
  adapters: Adapter[],
  { agents, env, sandbox }: Pick<OperatorSettings, "agents" | "env"> & { sandbox?: string },
): Agents {
  const host = { env, remote: remoteSandbox(sandbox) };
  const adapterByName = indexAdapters(adapters);
  const byName = new Map<string, Agent>();
  const lookupKey = (name: string): string =>
    byName.has(agentKey(name)) ? agentKey(name) : agentKey(canonicalName(name));
  const canonicalName = (name: string): string => adapterByName.get(agentKey(name))?.name ?? name;

  for (const [written, own] of Object.entries(agents)) {
    const adapter = adapterByName.get(agentKey(own.adapter ?? written)) ?? throwUnknownAdapter(written, own, adapters);
    const name = adapterByName.get(agentKey(written)) === adapter ? adapter.name : written;
    if (byName.has(agentKey(name))) {
      throw new UserError({
        cause: `The operator's settings define the agent \`${name}\` twice, once as \`${written}\`.`,
        remedy: "Remove one of them.",
      });
    }
    const agent = makeAgent(name, adapter, own, host);
    checkSettings(agent);
    byName.set(agentKey(name), agent);
  }
  const configured = new Set(byName.values());
  for (const adapter of adapters) {
    if (!byName.has(agentKey(adapter.name)))
      byName.set(agentKey(adapter.name), makeAgent(adapter.name, adapter, {}, host));
  }

  const all = [...byName.values()];
  const isPreferred = (agent: Agent): boolean =>
    agent.automatic && (configured.has(agent) || !isExperimental(agent.adapter));
  const preferred = all.toSorted((a, b) => Number(isPreferred(b)) - Number(isPreferred(a)) || rank(a) - rank(b));
  const isUsable = (agent: Agent): boolean => agent.obstacle() === null;
  return {
    names: () => all.map(({ name }) => name),
    find: (name) => byName.get(lookupKey(name)) ?? null,
    usable: () => preferred.filter(isUsable),
    auto: (offered) =>
      preferred.find((agent) => agent.automatic && (offered?.includes(agent.name) ?? isUsable(agent))) ?? null,
  };
}

function rank({ name, adapter }: Agent): number {
  return [undefined, "last", "local", "never"].indexOf(name === "local" ? name : adapter.auto);
}

function indexAdapters(adapters: Adapter[]): Map<string, Adapter> {
  const byName = new Map<string, Adapter>();
  for (const adapter of adapters) {
    for (const name of [adapter.name, ...(adapter.aliases ?? [])]) {
      if (byName.has(agentKey(name))) {
        throw new UserError({
          cause: `Two adapters are named \`${name}\`.`,
          remedy: "Rename the one in your plugin, or remove that plugin from `plugins`.",
        });
      }
      byName.set(agentKey(name), adapter);
    }
  }
  return byName;
}

function throwUnknownAdapter(name: string, settings: AgentSettings, adapters: Adapter[]): never {
  const names = adapters.map((adapter) => adapter.name);
  throw new UserError({
    cause:
      settings.adapter === undefined
        ? `\`agents.${name}\` in the operator's settings is no adapter's name, and has no \`adapter\`.`
        : `\`agents.${name}.adapter\` in the operator's settings is \`${settings.adapter}\`, which is no adapter.`,
    remedy: `${suggestion(settings.adapter ?? name, names)} For a command of your own, use \`adapter: generic\`.`,
  });
}
