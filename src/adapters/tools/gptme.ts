import { stringify as toToml } from "smol-toml";
import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { type Call, mcpServerList, toolNames } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";
import { jsonEvents } from "../report.ts";

const tools = { read: ["read"], search: [], edit: ["save", "append", "patch"], shell: ["shell", "ipython"] };
const toolCall = /^@([\w.-]+)\([^)\n]*\): \{.*/gm;
const unfinished = {
  kind: "work",
  reason: "it stopped before it was done, at its limit of steps or in a loop",
} as const;

export const gptme: Adapter = defineAdapter({
  name: "gptme",
  title: "gptme",
  evidence: "binary",
  evidenceVersion: "0.35.1",
  note: "It runs the MCP servers and plugins in a repository's `gptme.toml`, and its `.gptme/verify-completion.sh`, inside the sandbox. It reads its prompt in pieces of 4 KB, and garbles a non-ASCII character that spans two.",
  command: "gptme",
  install: "pipx install gptme",
  env: {
    // It would try to download a tokenizer, and warn, each time that it counts tokens.
    GPTME_TIKTOKEN_TIMEOUT: "0",
    // It would attach each file and fetch each URL that the prompt mentions, whatever the role's tools.
    GPTME_DISABLE_PATH_INCLUDE: "1",
    // It would run the repository's pre-commit hooks.
    GPTME_CHECK: "false",
  },
  providers: [withDefaultModel.anthropic, withDefaultModel.openai],
  mcp: true,
  withholds: ["read", "edit", "shell"],
  takesEffort: true,
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],
  exitKinds: { 75: "quota", 76: "auth", 77: "infrastructure" },

  invoke: (call) => ({
    args: [
      ...["--non-interactive", "--output-format", "json", "--name", "divisi", "-w", call.folders.worktree],
      // In its default format, a fenced block in an answer is run as a command.
      ...["--tool-format", "tool"],
      // It leaves OpenAI's streams open, and after some steps deadlocks when Python collects one.
      ...(call.endpoint?.format === "openai" ? ["--no-stream"] : []),
      ...["-m", `${call.endpoint?.provider}/${call.model}`, ...(call.settings.args ?? [])],
      "Follow the instructions below.",
    ],
    stdin: call.prompt,
    env: {
      GPTME_MAX_STEPS: call.turns?.toString(),
      // `--tools`, and this variable with the prefix, refuse the names of MCP servers.
      TOOL_ALLOWLIST: allowList(call),
      [`${call.endpoint?.provider.toUpperCase()}_BASE_URL`]: call.endpoint?.url,
    },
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
      // Its `cost` is left out, since it prices a model that it does not know as the one with the nearest name.
      const metadata = z.object({ usage: usage.nullish(), max_steps_stop: z.boolean().optional() });
      return z.object({ role: z.string(), content: z.string(), metadata: metadata.nullish() });
    },
    ({ role, content, metadata }, report) => {
      // If it then finds itself in a loop, it goes on with a new count of steps.
      if (metadata?.max_steps_stop && report.failure) report.hopeless = true;
      if (role !== "assistant" || report.hopeless) return;
      // The first reply after the work is the answer. Later ones only respond to being asked whether it has finished.
      const called = [...content.matchAll(toolCall)].map(([, name]) => name);
      const isWorking = called.some((name) => name !== "complete");
      report.answer = isWorking ? "" : report.answer || content.replace(toolCall, "").trim();
      // It exits 0 at its limit of steps and when it gives up on a loop, so this stands if no reply follows.
      report.failure = isWorking && !called.includes("complete") ? unfinished : null;
      if (!metadata?.usage) return;
      const { input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens } = metadata.usage;
      const input = input_tokens + cache_creation_tokens;
      report.addTokens({ input, cachedInput: cache_read_tokens, output: output_tokens });
    },
  ),

  finish({ code }, report) {
    // Its own last words then give the reason.
    if (code !== 0 && !report.hopeless) report.failure = null;
  },
});

function allowList(call: Call): string | undefined {
  const served = Object.keys(call.mcpServers).map((server) => `${server}.*`);
  return call.tools ? ["complete", ...toolNames(call.tools, tools), ...served].join(",") : undefined;
}

function config(call: Call): string {
  const servers = mcpServerList(call, { enabled: true });
  return toToml({ mcp: { enabled: servers.length > 0, auto_start: true, servers } });
}
