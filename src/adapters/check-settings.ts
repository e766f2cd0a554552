import type { AgentSettings } from "../config/settings.ts";
import { UserError } from "../util/errors.ts";
import { leavesProviderOpen } from "./access.ts";
import type { Agent } from "./agent.ts";

/** Refuses a setting that the agent's adapter would otherwise ignore without a word. */
export function checkSettings({ name, adapter, configured, choosesModel }: Agent): void {
  const { settings } = configured;
  const refuse = (key: keyof AgentSettings, why: string, remedy: string = "Remove it."): never => {
    throw new UserError({
      cause: `\`agents.${name}.${key}\` in the operator's settings cannot be used: \`${adapter.name}\` ${why}.`,
      remedy,
    });
  };
  const isGeneric = adapter.name === "generic";

  if (isGeneric && settings.command === undefined) {
    throw new UserError({
      cause: `\`agents.${name}\` in the operator's settings has no \`command\`.`,
      remedy: "Name the program that a `generic` agent runs.",
    });
  }
  for (const key of ["model", "models"] as const) {
    if (settings[key] === undefined || choosesModel) continue;
    refuse(key, "cannot choose a model", isGeneric ? "Add `modelFlag`, or remove it." : undefined);
  }
  if (settings.login && adapter.login === undefined) refuse("login", "has no login of its own");
  if (settings.apply && !adapter.canApply) refuse("apply", "has nothing to apply");
  for (const key of ["command", "args"] as const) {
    if (settings[key]?.length && adapter.command === undefined) refuse(key, "runs no tool");
  }
  if (settings.keyEnv !== undefined && adapter.providers === undefined) {
    refuse("keyEnv", "takes no key", "List the variable in `passEnv` instead.");
  }
  if (settings.keyEnv !== undefined && settings.baseUrl === undefined && leavesProviderOpen(adapter, settings)) {
    const example = `${adapter.providers?.[0]?.name}/NAME`;
    refuse(
      "keyEnv",
      "has several providers, and the key could go to the wrong one",
      `Set \`baseUrl\`, or a \`model\` such as \`${example}\`.`,
    );
  }
  for (const key of ["promptFlag", "modelFlag"] as const) {
    if (settings[key] !== undefined && !isGeneric) refuse(key, "knows its own flags");
  }
  if (Object.keys(settings.options ?? {}).length > 0 && adapter.options === undefined) refuse("options", "has none");
  void configured.options;
}
