import { stringify as toToml } from "smol-toml";
import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { direct } from "../families/direct-access.ts";
import { type Call, flag, mcpServerList, toolNames } from "../invocation.ts";
import { jsonEvents } from "../report.ts";

const tools = { read: ["read"], search: [], edit: ["save", "append", "patch"], shell: ["shell", "ipython"] };

export const gptme: Adapter = defineAdapter({
  name: "gptme",
  title: "gptme",
  evidence: "docs",
  evidenceVersion: "0.33.0",
  note: "It runs the commands in a repository's `gptme.toml`, inside the sandbox.",
  command: "gptme",
  install: "pipx install gptme",
  providers: [direct.anthropic, direct.openai],
  mcp: true,
  withholds: ["read", "edit", "shell"],
  takesEffort: true,
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],
  exitKinds: { 75: "quota", 76: "auth", 77: "infrastructure" },

  invoke: (call) => ({
    args: [
      ...["--non-interactive", "--output-format", "json", "-w", call.folders.worktree],
      ...[
        "-m",
        `${call.endpoint?.provider}/${call.model}`,
        ...flag("--tools", allowList(call)),
        ...(call.settings.args ?? []),
      ],
      "Follow the instructions below.",
    ],
    stdin: call.prompt,
    env: { GPTME_MAX_STEPS: call.turns?.toString() },
    files: { home: { ".config/gptme/config.toml": config(call) } },
  }),

  readLine: jsonEvents(
    () => {
      const usage = z.object({
        input_tokens: count,
        output_tokens: count,
        cache_read_tokens: count,
        cache_creation_tokens: count,
      });
      const metadata = z.object({ cost: count, usage: usage.nullish() });
      return z.object({ role: z.literal("assistant"), content: z.string(), metadata: metadata.nullish() });
    },
    ({ content, metadata }, report) => {
      // It ends by calling a tool, in a message after the one that answers.
      report.say(`${content}\n`);
      if (metadata) report.addCost(metadata.cost);
      if (!metadata?.usage) return;
      const { input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens } = metadata.usage;
      const input = input_tokens + cache_creation_tokens;
      report.addTokens({ input, cachedInput: cache_read_tokens, output: output_tokens });
    },
  ),
});

function allowList(call: Call): string | null {
  const served = Object.keys(call.mcpServers).map((server) => `${server}.*`);
  return call.tools && ([...toolNames(call.tools, tools), ...served].join(",") || "none");
}

function config(call: Call): string {
  const servers = mcpServerList(call, { enabled: true });
  return toToml({ mcp: { enabled: servers.length > 0, auto_start: true, servers } });
}
