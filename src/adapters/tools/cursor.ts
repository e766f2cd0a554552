import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count, resultEvent } from "../families/common-events.ts";
import { plainPrompt } from "../families/prompt.ts";
import { deniedToolNames, flag, mcpJson } from "../invocation.ts";

const permissions = { read: ["Read(**)"], search: [], edit: ["Write(**)"], shell: ["Shell(*)"] };

export const cursor: Adapter = defineAdapter({
  name: "cursor",
  title: "Cursor CLI",
  evidence: "docs",
  note: "It spends the editor's subscription credits, and reports no cost.",
  // Not `agent`, which another vendor installs too.
  command: "cursor-agent",
  install: "curl https://cursor.com/install -fsS | bash",
  providers: [
    {
      name: "cursor",
      keys: ["CURSOR_API_KEY"],
      baseUrl: "https://api2.cursor.sh",
      fixedAddress: true,
      reach: ["https://*.api5.cursor.sh"],
    },
  ],
  promptInArgument: true,
  mcp: true,
  withholds: ["read", "edit", "shell"],
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],

  invoke: (call) => ({
    args: [
      ...["-p", "--force", "--trust", "--workspace", call.folders.worktree, "--output-format", "stream-json"],
      // It approves the repository's own servers too.
      ...(Object.keys(call.mcpServers).length > 0 ? ["--approve-mcps"] : []),
      ...[...flag("--model", call.model), ...(call.settings.args ?? []), plainPrompt(call)],
    ],
    files: {
      home: {
        ".cursor/mcp.json": mcpJson(call),
        ".cursor/cli-config.json": JSON.stringify({
          permissions: { allow: [], deny: deniedToolNames(call.tools, permissions) },
        }),
      },
    },
  }),

  readLine: resultEvent(
    { usage: z.object({ inputTokens: count, outputTokens: count }).nullish() },
    ({ usage }, report) => {
      if (usage) report.tokens = { input: usage.inputTokens, cachedInput: 0, output: usage.outputTokens };
    },
  ),
});
