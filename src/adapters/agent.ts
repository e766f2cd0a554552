import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { AgentSettings } from "../config/settings.ts";
import { UserError } from "../errors.ts";
import { findCommand } from "../runner/agent/find-command.ts";
import { keyVariables, modelAccess } from "./access.ts";
import type { Agent } from "./agents.ts";
import type { Adapter, Configured } from "./definition.ts";

/** Linux allows one argument 128 KiB, and an adapter may put a few words before the prompt. */
const maxArgumentBytes = 127 * 1024;

/** Joins an adapter and the operator's settings. Only the registry calls it. */
export function makeAgent(name: string, adapter: Adapter, settings: AgentSettings, env: Configured["env"]): Agent {
  const holds = (fact: Adapter["choosesModel"]): boolean | undefined =>
    typeof fact === "function" ? fact(settings) : fact;
  let parsed: { options: unknown } | undefined;
  const configured: Configured = {
    name,
    settings,
    env,
    get options(): unknown {
      parsed ??= { options: parseOptions(name, adapter, settings) };
      return parsed.options;
    },
  };
  const agent: Omit<Agent, symbol> = {
    name,
    adapter,
    configured,
    automatic: adapter.auto !== "never",
    choosesModel: holds(adapter.choosesModel) ?? true,
    canPlan: adapter.canPlan ?? true,
    maxPromptBytes: adapter.maxPromptBytes ?? (holds(adapter.promptInArgument) ? maxArgumentBytes : null),
    secretVariables: [
      ...(adapter.providers ?? []).flatMap((provider) => keyVariables(provider, configured)),
      ...(adapter.login?.passEnv ?? []),
      ...(settings.passEnv ?? []),
    ],
    obstacle: () =>
      toolObstacle(adapter, configured) ?? accessObstacle(adapter, configured) ?? own(adapter, configured),
  };
  return agent as Agent;
}

/** Null when it is not installed, or the adapter needs none. */
export function toolPath(adapter: Adapter, { settings, env }: Configured): string | null {
  for (const name of toolNames(adapter, settings)) {
    const path = findCommand(name, env.PATH);
    if (path !== null) return path;
  }
  return null;
}

/** The files and folders of the tool's own login that exist, by their paths within a home. */
export function loginPaths(adapter: Adapter, { env }: Configured): { path: string; source: string }[] {
  return (adapter.login?.paths ?? [])
    .map((path) => ({ path, source: join(env.HOME ?? homedir(), path) }))
    .filter(({ source }) => existsSync(source));
}

function toolNames(adapter: Adapter, settings: AgentSettings): string[] {
  return [settings.command ?? adapter.command ?? []].flat();
}

function toolObstacle(adapter: Adapter, agent: Configured): string | null {
  if (adapter.command === undefined || toolPath(adapter, agent) !== null) return null;
  const [name] = toolNames(adapter, agent.settings);
  const setting = `\`agents.${agent.name}.command\``;
  if (name === undefined) return `It has no command. Set ${setting} in the operator's settings.`;
  if (agent.settings.command !== undefined) return `Its command is missing or cannot be executed. Correct ${setting}.`;
  const how = adapter.install === undefined ? "" : ` (\`${adapter.install}\`)`;
  return `\`${name}\` is not on PATH. Install it${how}, or set ${setting}.`;
}

function accessObstacle(adapter: Adapter, agent: Configured): string | null {
  if (agent.settings.login) {
    if (loginPaths(adapter, agent).length > 0 || adapter.login?.passEnv?.some((name) => agent.env[name])) return null;
    return `It has \`login: true\`, but ~/${adapter.login?.paths[0]} is missing. Log in with the tool itself first.`;
  }
  const { provider, url, key } = modelAccess(adapter, agent, null);
  if (provider === null) return null;
  if (key === null && !provider.keyOptional) {
    const candidates = agent.settings.model?.startsWith(`${provider.name}/`) ? [provider] : (adapter.providers ?? []);
    const variables = new Set(candidates.flatMap((candidate) => keyVariables(candidate, agent)));
    const login = adapter.login ? `, or \`agents.${agent.name}.login: true\` to use the tool's own login` : "";
    return `It has no key. Set ${[...variables].join(" or ")}${login}.`;
  }
  if (provider.fixedAddress && agent.settings.baseUrl !== undefined) {
    return `It cannot be given an address for \`${provider.name}\`. Remove \`agents.${agent.name}.baseUrl\`.`;
  }
  if (url !== null) return null;
  const variable = provider.baseUrlVariable === undefined ? "" : ` or ${provider.baseUrlVariable}`;
  return `It has no address. Set \`agents.${agent.name}.baseUrl\`${variable} to one that starts with http or https.`;
}

function own(adapter: Adapter, agent: Configured): string | null {
  try {
    void agent.options;
  } catch (error) {
    // An adapter that needs options is no fault until someone chooses it.
    if (error instanceof UserError) return error.message;
    throw error;
  }
  return adapter.obstacle?.(agent) ?? null;
}

function parseOptions(name: string, adapter: Adapter, settings: AgentSettings): unknown {
  const parsed = adapter.options?.().safeParse(settings.options ?? {});
  if (parsed === undefined || parsed.success) return parsed?.data;
  const [issue] = parsed.error.issues;
  const key = ["agents", name, "options", ...(issue?.path ?? [])].join(".");
  throw new UserError({
    cause: `\`${key}\` is wrong: ${issue?.message}.`,
    remedy: `Correct it in the operator's settings; docs/agents.md lists the options of \`${adapter.name}\`.`,
  });
}
