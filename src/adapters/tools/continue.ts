import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { type Call, deniedToolNames, mcpServerList } from "../invocation.ts";
import { versionedUrl, withDefaultModel } from "../providers.ts";
import { statusIn } from "../report.ts";

const tools = { read: ["Read"], search: ["Search", "List"], edit: ["Write", "Edit", "MultiEdit"], shell: ["Bash"] };

export const continueCli: Adapter = defineAdapter({
  name: "continue",
  aliases: ["cn"],
  title: "Continue CLI",
  evidence: "binary",
  evidenceVersion: "1.5.47",
  command: "cn",
  install: "npm i -g @continuedev/cli",
  env: {
    CONTINUE_TELEMETRY_ENABLED: "0",
    CONTINUE_METRICS_ENABLED: "0",
    CONTINUE_CLI_ENABLE_TELEMETRY: "0",
    CONTINUE_ALLOW_ANONYMOUS_TELEMETRY: "0",
  },
  providers: [withDefaultModel.openai, withDefaultModel.anthropic],
  mcp: true,
  withholds: allTools,
  instructionFiles: [["AGENTS.md", "CLAUDE.md"]],

  invoke: (call) => ({
    // `-p` comes last, since it would take any word after it for the prompt and then ignore stdin.
    args: ["--config", `${call.folders.tmp}/continue.yaml`, ...permissions(call), ...(call.settings.args ?? []), "-p"],
    stdin: call.prompt,
    files: { tmp: { "continue.yaml": JSON.stringify(config(call)) } },
  }),

  finish({ code, output }, report) {
    if (code === 0) return;
    const lastLine = output.trimEnd().split("\n").at(-1);
    const error = parseJsonAs(z.object({ status: z.literal("error"), message: z.string() }), lastLine);
    if (error) report.failWithStatus(statusIn(error.message, /^(\d{3}) /), error.message);
  },
});

/** `--auto` overrides every `--exclude`. */
function permissions(call: Call): string[] {
  if (call.tools === null) return ["--auto"];
  return [...deniedToolNames(call.tools, tools).flatMap((name) => ["--exclude", name]), "--allow", "*"];
}

function config(call: Call): object {
  const { endpoint, model } = call;
  const access = endpoint && {
    provider: endpoint.provider,
    apiKey: endpoint.key,
    apiBase: `${versionedUrl(endpoint)}/`,
  };
  return {
    name: "divisi",
    version: "1.0.0",
    schema: "v1",
    models: [{ name: "divisi", model, ...access }],
    mcpServers: mcpServerList(call),
  };
}
