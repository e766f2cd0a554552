import * as z from "zod";
import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { count, resultEvent } from "../families/common-events.ts";
import { promptInFile } from "../families/prompt.ts";
import { deniedToolNames, flag, mcpJson } from "../invocation.ts";

const tools = {
  read: ["view"],
  search: ["codebase-retrieval", "grep-search"],
  edit: ["save-file", "str-replace-editor", "apply_patch", "remove-files"],
  shell: ["launch-process", "write-process"],
};

export const auggie: Adapter = defineAdapter({
  name: "auggie",
  title: "Auggie",
  evidence: "binary",
  evidenceVersion: "0.36.0",
  note: "Set `baseUrl` to your tenant's address. It has met only a stand-in of Augment's service, written from its source. It indexes the worktree without asking, and has no switch for a repository's hooks.",
  command: "auggie",
  install: "npm i -g @augmentcode/auggie",
  env: { AUGMENT_DISABLE_AUTO_UPDATE: "1" },
  providers: [{ name: "augment", keys: ["AUGMENT_SESSION_AUTH"], baseUrl: null, baseUrlVariable: "AUGMENT_API_URL" }],
  mcp: true,
  withholds: allTools,
  takesEffort: true,
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],

  invoke: (call) =>
    promptInFile(call, "--instruction-file", {
      args: [
        ...["--print", "--output-format", "json", "-w", call.folders.worktree, "--show-cost", "--dont-save-session"],
        // By default it waits out a rate limit in silence.
        ...["--retry-timeout", "0", "--mcp-config", `${call.folders.tmp}/auggie-mcp.json`],
        ...deniedToolNames(call.tools, tools).flatMap((name) => ["--remove-tool", name]),
        ...[...flag("-m", call.model), ...flag("--max-turns", call.turns), ...(call.settings.args ?? [])],
      ],
      env: { AUGMENT_API_URL: call.endpoint?.url },
      files: { tmp: { "auggie-mcp.json": mcpJson(call) } },
    }),

  readLine: resultEvent(
    { billing: z.object({ usage_unit: z.string(), total_cost: count }).nullish() },
    ({ billing }, report) => {
      if (billing?.usage_unit === "usd") report.costUsd = billing.total_cost;
    },
  ),

  // Its service's errors print a fixed line and no event. The model cannot fake that line, since its text is in JSON.
  finish({ code, output }, report) {
    if (code === 0) return;
    const [, refused, gaveUp] =
      /^❌ (?:(Authentication failed.*)|Agent execution failed: .* retry timeout of \d+s: (.*))/m.exec(output) ?? [];
    if (refused) report.fail("auth", refused);
    if (gaveUp) report.fail(gaveUp === "Rate limited" ? "quota" : "infrastructure", gaveUp);
  },
});
