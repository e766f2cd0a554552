import { type Adapter, defineAdapter } from "../definition.ts";
import { anthropicUsage, resultEvent } from "../drivers/common-events.ts";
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

  invoke: (call) => ({
    args: [
      ...["-x", "--stream-json", "--no-ide", "--no-notifications", "--visibility", "private"],
      ...["--settings-file", `${call.folders.tmp}/amp.json`, ...flag("-m", call.model)],
      ...(call.settings.args ?? []),
    ],
    env: { AMP_URL: call.endpoint?.url },
    files: { tmp: { "amp.json": JSON.stringify(settings) } },
    stdin: call.prompt,
  }),

  readLine: resultEvent(
    () => ({ usage: anthropicUsage().nullish() }),
    ({ usage }, report) => {
      report.tokens = usage ?? null;
    },
  ),
});
