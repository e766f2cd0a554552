import type { AgentSettings } from "../config/settings.ts";
import { UserError } from "../util/errors.ts";
import { keyVariables } from "./access.ts";
import type { Adapter, Configured } from "./definition.ts";
import { obstacleOf } from "./obstacle.ts";

declare const resolved: unique symbol;

/** Only the registry makes one, so that a plain name can never reach the launcher. */
export interface Agent {
  readonly [resolved]: true;
  readonly name: string;
  readonly adapter: Adapter;
  readonly configured: Configured;
  /** Whether `auto` may choose it. */
  readonly automatic: boolean;
  readonly choosesModel: boolean;
  readonly canPlan: boolean;
  /** For a tool that takes its prompt only as an argument. */
  readonly maxPromptBytes: number | null;
  /** The variables that hold its credentials. */
  readonly secretVariables: string[];
  /** Why it cannot run on this machine, with the remedy; null when it can. */
  obstacle(): string | null;
}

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
    obstacle: () => obstacleOf(adapter, configured),
  };
  return agent as Agent;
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
