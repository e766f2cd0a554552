import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count, resultEvent } from "../drivers/common-events.ts";
import { promptFromFile } from "../drivers/prompt-from-file.ts";
import { flag } from "../invocation.ts";

const settings = { "amp.dangerouslyAllowAll": true, "amp.updates.mode": "disabled" };

export const amp: Adapter = defineAdapter({
  name: "amp",
  title: "Amp",
  evidence: "docs",
  note: "Its `model` is a mode: `low`, `medium` (the default), `high` or `ultra`. It spends credits and reports no cost.",
  command: "amp",
  install: "npm i -g @ampcode/cli",
  providers: [
    {
      name: "amp",
      keys: ["AMP_API_KEY"],
      baseUrl: "https://ampcode.com",
      baseUrlVariable: "AMP_URL",
      defaultModel: "medium",
    },
  ],
  models: { opus: "high", sonnet: "medium", haiku: "low" },

  invoke: (call) =>
    promptFromFile(call, {
      args: [
        ...["-x", "--stream-json", "--no-ide", "--no-notifications", "--visibility", "private"],
        ...["--settings-file", `${call.folders.tmp}/amp.json`, ...flag("-m", call.model)],
        ...(call.settings.args ?? []),
      ],
      env: { AMP_URL: call.endpoint?.url },
      files: { tmp: { "amp.json": JSON.stringify(settings) } },
    }),

  readLine: resultEvent(
    () => ({
      usage: z
        .object({
          input_tokens: count(),
          output_tokens: count(),
          cache_read_input_tokens: count(),
          cache_creation_input_tokens: count(),
        })
        .nullish(),
    }),
    ({ usage }, report) => {
      if (!usage) return;
      const input = usage.input_tokens + usage.cache_creation_input_tokens;
      report.tokens = { input, cachedInput: usage.cache_read_input_tokens, output: usage.output_tokens };
    },
  ),
});
