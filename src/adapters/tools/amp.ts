import { type Adapter, defineAdapter } from "../definition.ts";
import { anthropicUsage, resultEvent } from "../families/common-events.ts";
import { allows, type Call, flag } from "../invocation.ts";
import { statusIn } from "../report.ts";

const editTools = ["apply_patch", "create_file", "edit_file"];

export const amp: Adapter = defineAdapter({
  name: "amp",
  title: "Amp",
  evidence: "docs",
  evidenceVersion: "0.0.1790142911-g7618fb",
  note: "Its `model` is a mode: `low`, `medium` (the default), `high` or `ultra`. It spends credits and reports no cost. It reads through its shell, so that is never withheld. It does no task without Amp's service, so CI checks only that it takes its flags and reports a refusal.",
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
  mcp: true,
  withholds: ["edit"],
  instructionFiles: ["AGENTS.md"],

  invoke: (call) => ({
    args: [
      ...["-x", "--stream-json", "--no-ide", "--no-notifications", "--visibility", "private"],
      ...["--settings-file", `${call.folders.tmp}/amp.json`, ...flag("-m", call.model)],
      ...(call.settings.args ?? []),
    ],
    env: { AMP_URL: call.endpoint?.url },
    files: { tmp: { "amp.json": JSON.stringify(settingsFor(call)) } },
    stdin: call.prompt,
  }),

  readLine: resultEvent({ usage: anthropicUsage.nullish() }, ({ usage }, report) => {
    report.tokens = usage ?? null;
  }),

  // An error at start prints a fixed line and no event. The model cannot fake that line, since its text is in JSON.
  finish({ code, output }, report) {
    if (code === 0) return;
    const status = /^Error: Invalid or missing API key/m.test(output)
      ? 401
      : statusIn(output, /^Error: API request for \w+ failed: (\d{3})/m);
    if (status) report.failWithStatus(status, `its service answered ${status}`);
  },
});

function settingsFor(call: Call): object {
  const rules = [...editTools.map((tool) => ({ tool, action: "reject" })), { tool: "*", action: "allow" }];
  return {
    "amp.updates.mode": "disabled",
    "amp.mcpServers": call.mcpServers,
    ...(allows(call, "edit") ? { "amp.dangerouslyAllowAll": true } : { "amp.permissions": rules }),
  };
}
