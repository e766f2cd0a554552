import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { plainPrompt } from "../families/prompt.ts";
import { type Call, deniedToolNames, flag } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";

const toolsets = { read: ["file"], search: ["file"], edit: ["file"], shell: ["terminal", "code_execution"] };

export const hermes: Adapter = defineAdapter({
  name: "hermes",
  title: "Hermes Agent",
  evidence: "binary",
  evidenceVersion: "0.19.0",
  note: "Its mode for a single prompt ignores an effort.",
  command: "hermes",
  install: "pipx install 'hermes-agent[anthropic,mcp]'",
  // A JavaScript engine has the same name.
  auto: "last",
  providers: [withDefaultModel.anthropic, withDefaultModel.openai],
  // Its other ways to take a prompt write no usage file.
  promptInArgument: true,
  mcp: true,
  withholds: ["shell"],
  instructionFiles: [["AGENTS.md", "CLAUDE.md"]],

  invoke(call) {
    const [provider, urlVariable] =
      call.endpoint?.format === "openai" ? ["openai-api", "OPENAI_BASE_URL"] : ["anthropic", "ANTHROPIC_BASE_URL"];
    return {
      args: [
        ...["--usage-file", `${call.folders.tmp}/usage.json`, "--provider", provider],
        ...[...flag("-m", call.model), ...(call.settings.args ?? []), "-z", plainPrompt(call)],
      ],
      env: { [urlVariable]: call.endpoint?.url },
      files: { home: { ".hermes/config.yaml": JSON.stringify(config(call)) } },
      readBack: ["usage.json"],
    };
  },

  finish({ files }, report) {
    const schema = z.object({
      input_tokens: count,
      output_tokens: count,
      cache_read_tokens: count,
      cache_write_tokens: count,
      estimated_cost_usd: count,
      total_including_auxiliary: z.object({ estimated_cost_usd: count }).nullish(),
      completed: z.boolean().nullish(),
      failed: z.boolean().nullish(),
    });
    const usage = parseJsonAs(schema, files["usage.json"]);
    if (usage === null) return;
    const input = usage.input_tokens + usage.cache_write_tokens;
    report.tokens = { input, cachedInput: usage.cache_read_tokens, output: usage.output_tokens };
    report.addCost((usage.total_including_auxiliary ?? usage).estimated_cost_usd);
    // Older builds exit 0 all the same.
    if (usage.failed || usage.completed === false) report.fail("work", "it did not complete its run");
  },
});

function config(call: Call): object {
  return {
    mcp_servers: call.mcpServers,
    // Asked to verify its edits, a model gives a second answer, and only that is printed.
    agent: { disabled_toolsets: deniedToolNames(call.tools, toolsets), verify_on_stop: false },
    // It would download a language server for each language that it edits.
    lsp: { install_strategy: "manual" },
  };
}
