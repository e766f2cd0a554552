import * as z from "zod";
import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { count, resultEvent } from "../families/common-events.ts";
import { flag, toolNames } from "../invocation.ts";
import { type Endpoint, withDefaultModel } from "../providers.ts";
import { tokensIncludingCache } from "../report.ts";

const tools = { read: ["Read"], search: ["Glob", "Grep"], edit: ["Edit", "Write"], shell: ["Bash", "TaskOutput"] };

export const lettaCode: Adapter = defineAdapter({
  name: "letta_code",
  title: "Letta Code",
  evidence: "binary",
  evidenceVersion: "0.25.9",
  note: "With `LETTA_API_KEY` it uses Letta's own service, where each attempt's agent stays with its memory. That path has not been run. With another key, the model must be one that the tool knows.",
  command: "letta",
  install: "npm i -g @letta-ai/letta-code",
  env: { DISABLE_AUTOUPDATER: "1", LETTA_CODE_TELEM: "0", LETTA_SKIP_KEYCHAIN_CHECK: "1" },
  providers: [
    { name: "letta", keys: ["LETTA_API_KEY"], baseUrl: "https://api.letta.com", baseUrlVariable: "LETTA_BASE_URL" },
    withDefaultModel.anthropic,
    withDefaultModel.openai,
  ],
  withholds: allTools,
  takesEffort: true,
  strays: [".letta/**"],

  invoke(call) {
    const { endpoint, model } = call;
    const local = endpoint?.format ? endpoint : null;
    return {
      args: [
        ...["-p", "--yolo", "--new-agent", "--output-format", "stream-json", ...flag("--max-turns", call.turns)],
        ...(local ? ["--backend", "local", "--model", `${local.provider}/${model}`] : flag("--model", model)),
        ...(call.tools ? ["--toolset", "default", "--tools", toolNames(call.tools, tools).join(",")] : []),
        ...(call.settings.args ?? []),
      ],
      env: { LETTA_BASE_URL: local ? undefined : endpoint?.url },
      stdin: call.prompt,
      files: {
        home: {
          ".letta/settings.json": JSON.stringify({ hooks: { disabled: true } }),
          ...(local && { ".letta/lc-local-backend/providers/auth.json": localProvider(local) }),
        },
      },
    };
  },

  readLine: resultEvent(
    {
      usage: z.object({ total_tokens: count, completion_tokens: count, cached_input_tokens: count }).nullish(),
    },
    ({ usage }, report) => {
      if (!usage) return;
      // Its `prompt_tokens` may leave out the cache, and the total never does.
      const { total_tokens: total, cached_input_tokens: cached, completion_tokens: output } = usage;
      report.tokens = tokensIncludingCache(total - output, cached, output);
    },
  ),
});

function localProvider({ provider, url, key }: Endpoint): string {
  const name = `lc-${provider}`;
  const record = { id: name, name, provider_type: provider, base_url: url, auth: { type: "api", key } };
  return JSON.stringify({ version: 1, providers: { [name]: record } });
}
