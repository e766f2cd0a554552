import type { Agent } from "../../adapters/agent.ts";
import { findCommand } from "../../adapters/installation.ts";
import type { Call } from "../../adapters/invocation.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Effort } from "../../orchestrator/core/model/values.ts";
import type { Launcher } from "../../sandbox/launch.ts";
import type { Assignment } from "./assignment.ts";

const turnsByEffort: Record<Effort, number> = { low: 15, medium: 30, high: 50, max: 100 };

/** The assignment as an adapter is shown it. */
export function makeCall(
  { adapter, configured }: Agent,
  { task, effort, tools, timeoutMs, apply, worktree }: Assignment,
  resolved: Pick<Call, "prompt" | "command" | "model" | "endpoint">,
  { launcher, settings }: { launcher: Launcher; settings: OperatorSettings },
): Call {
  const servers = Object.entries(adapter.mcp ? settings.mcpServers : {}).map(([name, { command, args, passEnv }]) => [
    name,
    { command: findCommand(command, settings.env.PATH) ?? command, args, env: variables(settings.env, passEnv) },
  ]);
  return {
    ...resolved,
    task,
    effort,
    turns: effort === null ? null : turnsByEffort[effort],
    tools,
    mcpServers: Object.fromEntries(servers),
    folders: launcher.inside(worktree.place),
    sandboxed: launcher.sandbox !== "none",
    timeoutMs,
    apply: apply ?? null,
    settings: configured.settings,
    options: configured.options,
  };
}

/** Those of the named variables that are set; by default, all. */
export function variables(
  env: Readonly<Record<string, string | undefined>>,
  names: string[] = Object.keys(env),
): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}
