import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { anthropicUsage } from "../families/common-events.ts";
import { allows, type Call, effortUpTo, flag } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";
import { jsonEvents } from "../report.ts";

export const droid: Adapter = defineAdapter({
  name: "droid",
  title: "Factory Droid",
  evidence: "binary",
  evidenceVersion: "0.225.2",
  note: "With `FACTORY_API_KEY` it uses Factory's own service, and then no gateway. That path has not been run.",
  command: "droid",
  install: "npm i -g @factory/cli",
  env: { FACTORY_DROID_AUTO_UPDATE_ENABLED: "false" },
  providers: [
    {
      name: "factory",
      keys: ["FACTORY_API_KEY"],
      baseUrl: "https://api.factory.ai",
      fixedAddress: true,
      reach: ["https://app.factory.ai"],
      models: { opus: "claude-opus-5", sonnet: "claude-sonnet-5", haiku: "claude-haiku-4-5-20251001" },
    },
    withDefaultModel.openai,
    withDefaultModel.anthropic,
  ],
  mcp: true,
  withholds: ["edit", "shell"],
  takesEffort: true,
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],

  invoke: (call) => ({
    args: [
      ...["exec", "--output-format", "stream-json", "--settings", `${call.folders.tmp}/droid.json`, ...autonomy(call)],
      ...flag("--model", call.endpoint?.format ? `custom:${call.model}` : call.model),
      ...flag("--reasoning-effort", effortUpTo(call, "high")),
      ...flag("--remove-tools", allows(call, "shell") ? null : "Execute"),
      ...(call.settings.args ?? []),
    ],
    stdin: call.prompt,
    // With another provider it needs nothing from Factory.
    env: { FACTORY_AIRGAP_ENABLED: call.endpoint?.format ? "true" : undefined },
    files: {
      tmp: { "droid.json": JSON.stringify(overrides(call)) },
      home: {
        ".factory/settings.json": JSON.stringify({ customModels: customModels(call), blockOnMcpLoad: true }),
        ".factory/mcp.json": JSON.stringify({ mcpServers: call.mcpServers }),
      },
    },
  }),

  readLine: jsonEvents(
    () =>
      z.object({
        type: z.literal("completion"),
        finalText: z.string(),
        usage: anthropicUsage.optional(),
      }),
    ({ finalText, usage }, report) => {
      report.answer = finalText;
      report.tokens = usage ?? null;
    },
  ),
});

/** With no flag it is read-only. It gives up at the first command above its level, so in our sandbox it gets the top. */
function autonomy(call: Call): string[] {
  return allows(call, "edit") ? ["--auto", call.sandboxed ? "high" : "medium"] : [];
}

function customModels({ endpoint, model }: Call): object[] {
  if (!endpoint?.format) return [];
  // It gives OpenAI's own models a patch tool that works only in the Responses format.
  const compatible = /^(gpt-|o\d)/.test(String(model)) ? "openai" : "generic-chat-completion-api";
  const provider = endpoint.format === "anthropic" ? "anthropic" : compatible;
  return [{ model, displayName: model, baseUrl: endpoint.url, apiKey: endpoint.key, provider }];
}

/** These outrank the repository's own settings, which those in the home do not. */
function overrides({ mcpServers }: Call): object {
  const allowlist = Object.values(mcpServers).map(({ command }) => command);
  return { hooks: { hooksDisabled: true }, mcpPolicy: { enabled: true, allowlist } };
}
