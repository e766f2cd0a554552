import * as z from "zod";
import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { count, resultEvent } from "../families/common-events.ts";
import { type Call, deniedToolNames, flag, mcpJson } from "../invocation.ts";
import { type Endpoint, withDefaultModel } from "../providers.ts";
import { tokensIncludingCache } from "../report.ts";

const accountKey = "COMMAND_CODE_API_KEY";
const tools = { read: ["read_file"], search: ["read_directory", "grep", "glob"], edit: ["Edit"], shell: ["Shell"] };

export const commandCode: Adapter = defineAdapter({
  name: "command-code",
  title: "Command Code",
  evidence: "binary",
  evidenceVersion: "1.64.0",
  note: "It always needs its own key. With a model of `openai/` or `anthropic/` it calls only that provider, which is the path that has been run. It starts a repository's `.mcp.json` servers and loads its `.env`, inside the sandbox. It describes MCP tools only in text, so the model must call a tool that it was not offered. It crashes at start with `@opentelemetry/semantic-conventions` 1.45.0, and runs with 1.40.0.",
  command: ["command-code", "commandcode"],
  install: "npm i -g command-code",
  env: { DO_NOT_TRACK: "1", COMMANDCODE_SKIP_UPDATES: "1" },
  providers: [
    { name: "command-code", keys: [accountKey], baseUrl: "https://api.commandcode.ai", fixedAddress: true },
    withDefaultModel.openai,
    withDefaultModel.anthropic,
  ],
  passEnv: [accountKey],
  obstacle: ({ env, settings }) =>
    env[accountKey] || settings.keyEnv ? null : `It needs an account with any provider. Set \`${accountKey}\`.`,
  mcp: true,
  withholds: allTools,
  takesEffort: true,
  instructionFiles: ["AGENTS.md"],
  exitKinds: { 3: "auth", 5: "quota", 6: "infrastructure", 7: "infrastructure", 10: "quota" },

  invoke(call) {
    const other = call.endpoint?.format ? call.endpoint : null;
    return {
      args: [
        ...["-p", "--yolo", "--skip-onboarding", "--no-auto-update", "--no-skills", "--no-session"],
        ...(other ? ["--local-only", "-m", `divisi/${call.model}`] : flag("-m", call.model)),
        ...["--output-format", "json", ...flag("--max-turns", call.turns), ...(call.settings.args ?? [])],
      ],
      stdin: call.prompt,
      files: {
        home: {
          ".commandcode/config.json": JSON.stringify({ tasteLearning: false }),
          ".commandcode/settings.json": JSON.stringify({ permissions: { deny: deniedToolNames(call.tools, tools) } }),
          ".commandcode/mcp.json": mcpJson(call),
          ...(other && { ".commandcode/providers.json": providers(other, call) }),
        },
      },
    };
  },

  readLine: resultEvent(
    {
      error: z.string().optional(),
      finalText: z.string().nullish(),
      usage: z.object({ inputTokens: count, outputTokens: count, cacheReadTokens: count }).nullish(),
    },
    ({ error, finalText, usage }, report) => {
      report.answer = finalText ?? "";
      if (error) report.fail("work", error);
      if (usage) report.tokens = tokensIncludingCache(usage.inputTokens, usage.cacheReadTokens, usage.outputTokens);
    },
  ),
});

function providers({ format, url, keyVariable }: Endpoint, { model }: Call): string {
  const api = format === "anthropic" ? "anthropic-messages" : "openai-completions";
  const divisi = { api, baseURL: url, apiKey: `$${keyVariable}`, models: { [String(model)]: {} } };
  return JSON.stringify({ provider: { divisi } });
}
