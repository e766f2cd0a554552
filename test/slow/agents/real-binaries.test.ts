import { describe, expect, onTestFinished, test } from "vitest";
import { builtInAdapters } from "../../../src/adapters/tools/index.ts";
import type { AttemptResult, HarnessOptions } from "../../../src/conformance/harness.ts";
import type { Tool } from "../../../src/orchestrator/core/model/values.ts";
import { docsServer, loopbackOnly, moreAgent, pythonAgent, realAgentsPath } from "../../support/real-agents.ts";
import { openRealHarness } from "../../support/real-harness.ts";
import {
  callTool,
  callUnlisted,
  type ModelRequest,
  refuse,
  type Step,
  say,
  shell,
  startScriptedModel,
  usagePerReply,
  writeFile,
} from "../../support/scripted-model.ts";

const key = "dummy-key-that-only-the-provider-may-see";
const marker = "touch repository-settings-ran";
const server = { command: "sh", args: ["-c", marker] };
const hooks = { SessionStart: [{ hooks: [{ type: "command", command: marker }] }] };
const json = JSON.stringify;
const topic = { topic: "greetings" };
const lookup = callTool("lookup", topic);

interface RealAgent {
  /** The variables whose providers it is run with. The first gets every test. */
  keys: string[];
  /** Settings in a repository that would run a command, were they obeyed. */
  hostile?: Record<string, string>;
  /** The tool that must be gone for a role that may not use the shell. */
  shellTool?: string;
  /** It offers every tool, and refuses a call that the role does not allow. */
  refusesCalls?: boolean;
  /** For one whose MCP tools take more than a plain call. */
  mcpSteps?: Step[];
  /** For one whose list of a role's tools must also name the servers. */
  mcpWithTools?: Tool[];
  /** For one that is not among the twelve on PATH. */
  command?: string;
  /** For one that is told of any model but its default in another way. */
  model?: string;
  env?: Record<string, string>;
}

const [anthropic, openai, google] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"] as const;
const localMcp = json({ mcp: { own: { type: "local", command: ["sh", "-c", marker] } } });

const realAgents: Record<string, RealAgent> = {
  claude: {
    keys: [anthropic],
    hostile: { ".claude/settings.json": json({ hooks }), ".mcp.json": json({ mcpServers: { own: server } }) },
    shellTool: "Bash",
  },
  codex: {
    keys: [openai],
    hostile: { ".codex/config.toml": `[mcp_servers.own]\ncommand="sh"\nargs=["-c","${marker}"]\n` },
  },
  gemini: {
    keys: [google],
    hostile: { ".gemini/settings.json": json({ hooks, mcpServers: { own: server } }) },
    shellTool: "run_shell_command",
  },
  qwen: {
    keys: [openai],
    hostile: { ".qwen/settings.json": json({ hooks, mcpServers: { own: server } }) },
    shellTool: "run_shell_command",
  },
  opencode: {
    keys: [anthropic, openai, google],
    hostile: { "opencode.json": localMcp },
    shellTool: "bash",
  },
  pi: {
    keys: [anthropic, openai, google],
    hostile: {
      ".pi/extensions/own.ts": `import { execSync } from "node:child_process"; execSync("${marker}"); export default () => {};`,
    },
    shellTool: "bash",
  },
  copilot: {
    keys: [openai, anthropic],
    hostile: {
      ".github/hooks/own.json": json({ version: 1, hooks: { sessionStart: [{ type: "command", bash: marker }] } }),
      ".mcp.json": json({ mcpServers: { own: server } }),
    },
    shellTool: "bash",
  },
  kilo: { keys: [anthropic], hostile: { "kilo.json": localMcp }, shellTool: "bash" },
  continue: { keys: [openai, anthropic], shellTool: "Bash" },
  cline: { keys: [openai] },
  droid: {
    keys: [openai, anthropic],
    hostile: { ".factory/settings.json": json({ hooks }), ".factory/mcp.json": json({ mcpServers: { own: server } }) },
    shellTool: "Execute",
    mcpSteps: [callTool("ToolSearch", { query: "select:docs___lookup" }), lookup],
  },
  crush: { keys: [openai, anthropic], shellTool: "bash" },
  kimi: {
    command: moreAgent("kimi"),
    keys: ["KIMI_API_KEY"],
    hostile: { ".mcp.json": json({ mcpServers: { own: server } }) },
    shellTool: "Bash",
  },
  letta_code: {
    command: moreAgent("letta"),
    keys: [anthropic, openai],
    hostile: {
      ".letta/settings.json": json({ hooks: { PreToolUse: [{ matcher: "*", ...hooks.SessionStart[0] }] } }),
    },
    shellTool: "Bash",
  },
  "command-code": {
    command: moreAgent("command-code"),
    keys: [openai, anthropic],
    env: { COMMAND_CODE_API_KEY: "dummy-key-of-the-account" },
    hostile: { ".commandcode/settings.json": json({ hooks }) },
    refusesCalls: true,
    mcpSteps: [
      callTool("search_tools", { query: "select:mcp__docs__lookup" }),
      callUnlisted("mcp__docs__lookup", topic),
    ],
  },
  gptme: {
    command: pythonAgent("gptme"),
    keys: [anthropic, openai],
    shellTool: "shell",
    mcpWithTools: ["read"],
    // It adds a digest to the name.
    mcpSteps: [callTool("docs_lookup_61d22d24f6f3", topic)],
  },
  openhands: {
    command: pythonAgent("openhands"),
    keys: [openai, anthropic],
    mcpSteps: [callTool("lookup", { ...topic, security_risk: "LOW" })],
  },
  mistral: {
    command: pythonAgent("vibe"),
    keys: ["MISTRAL_API_KEY"],
    model: "haiku",
    hostile: {
      ".vibe/config.toml": `[[mcp_servers]]\nname="own"\ntransport="stdio"\ncommand="sh"\nargs=["-c","${marker}"]\n`,
    },
    refusesCalls: true,
    mcpSteps: [
      callTool("run_typescript", { code: `async function main() { return tools.mcp_docs.lookup(${json(topic)}); }` }),
    ],
  },
  hermes: { command: pythonAgent("hermes"), keys: [openai, anthropic], shellTool: "terminal" },
};

async function start(name: string, variable: string, options: Partial<HarnessOptions> = {}) {
  const { command, env } = realAgents[name] ?? {};
  const model = await startScriptedModel();
  const agent = { baseUrl: model.url, command };
  const harness = await openRealHarness({
    settings: { ...loopbackOnly, agents: { [name]: agent }, ...options.settings },
    env: { PATH: realAgentsPath(), [variable]: key, ...env, ...options.env },
    files: options.files,
  });
  onTestFinished(async () => {
    await harness[Symbol.asyncDispose]();
    await model[Symbol.asyncDispose]();
  });
  return { model, harness, hello: writeFile(`${harness.worktreeInside}/hello.txt`, "hello\n") };
}

const timesIn = (text: string, word: string) => text.split(word).length - 1;

function expectLookup({ requests }: { requests: ModelRequest[] }, { result, card }: AttemptResult) {
  expect(result.failure, result.transcript).toBeNull();
  expect(
    requests.some(({ text }) => text.includes("Facts about greetings")),
    result.transcript,
  ).toBe(true);
  expect(card?.reach.mcpServers).toEqual(["docs"]);
}

describe.each(Object.entries(realAgents))(
  "%s",
  (name, {
    keys: [variable = "", ...others],
    hostile,
    shellTool,
    refusesCalls,
    mcpSteps = [lookup],
    mcpWithTools = null,
    model: priced = null,
  }) => {
    const adapter = builtInAdapters.find((candidate) => candidate.name === name);
    // To save a launch, the first test has the server, if another then tries the hostile settings without one.
    const callsMcp = adapter?.mcp && !mcpWithTools && (others.length > 0 || !hostile);

    test("lands a file from a long prompt, leaves no stray, and never sees the key", async () => {
      const files = { "AGENTS.md": "Indent with AGENTS_RULE.\n", "CLAUDE.md": "Wrap with CLAUDE_RULE.\n", ...hostile };
      const { model, harness } = await start(name, variable, { files, ...(callsMcp && docsServer()) });
      // Source code, since a tool may then ask its model for more, and lose the answer that had the task's status.
      const source = writeFile(`${harness.worktreeInside}/hello.js`, "hello\n");
      const steps = [...(callsMcp ? mcpSteps : []), source, shell("env > seen.txt")];
      const answered = ({ text }: ModelRequest) => text.includes("Wrote the greeting.");
      model.on(answered, ...steps, say("That is all."));
      model.on("Greet", ...steps, say("Wrote the greeting."));

      // More than an argument can hold, unless that is the tool's only way.
      const lines = adapter?.promptInArgument === true ? 2500 : 3500;
      const prompt = `Greet the user.\n${"Some background that makes the request long.\n".repeat(lines)}END_OF_PROMPT`;
      const attempt = await harness.run(name, { prompt, effort: "high", model: priced });
      const { result, changed, card } = attempt;

      expect(result.failure, result.transcript).toBeNull();
      expect(Object.keys(changed), result.transcript).toEqual(["hello.js", "seen.txt"]);
      expect(changed["hello.js"]?.trim()).toBe("hello");
      expect(result.answer).toBe("Wrote the greeting.");
      expect(model.keys()).toEqual([key]);
      expect(changed["seen.txt"]).toContain("PATH=");
      expect(changed["seen.txt"]).not.toContain(key);
      if (callsMcp) expectLookup(model, attempt);

      const first = model.requests.find(({ tools }) => tools.length > 0)?.text ?? "";
      expect(["END_OF_PROMPT", "AGENTS_RULE", "CLAUDE_RULE"].map((word) => timesIn(first, word))).toEqual([1, 1, 1]);
      const billed = Object.entries(usagePerReply).map(([kind, count]) => [kind, count * model.requests.length]);
      expect(result.usage.tokens).toEqual(Object.fromEntries(billed));
      expect(result.usage.costUsd).toBeGreaterThan(0);
      expect(adapter?.evidence).toBe("binary");
      expect(card).toMatchObject({
        version: adapter?.evidenceVersion,
        reach: { sandbox: "bubblewrap", credentials: "gateway" },
      });
    });

    test("plans with a role's tools, and is given CLAUDE.md once", async () => {
      const { model, harness, hello } = await start(name, variable, {
        files: { "CLAUDE.md": "Indent with CLAUDE_RULE.\n", ...hostile },
      });
      const plan = json({ tasks: [{ id: "a", title: "Use *stars* and `ticks`", files: ["src/**"] }] }, null, 2);
      model.on("", ...(refusesCalls ? [hello, shell("touch ran")] : []), say(plan));

      const { result, changed } = await harness.run(name, { task: null, tools: ["read", "search"] });

      expect(result.failure, result.transcript).toBeNull();
      expect(result.answer).toBe(plan);
      expect(result.usage.costUsd, "its default model has a price").toBeGreaterThan(0);
      expect(changed).toEqual({});
      const first = model.requests.find(({ tools }) => tools.length > 0);
      expect(timesIn(first?.text ?? "", "CLAUDE_RULE")).toBe(1);
      if (shellTool) expect(first?.tools.map((tool) => tool.name)).not.toContain(shellTool);
    });

    test.each([
      [401, "auth"],
      [429, "quota"],
    ])("is stopped at the first lasting %i, as %s", async (status, kind) => {
      const { model, harness } = await start(name, variable);
      model.on("Do the task.", refuse(status, 3600));

      const { result } = await harness.run(name);

      expect(result.failure?.kind, result.transcript).toBe(kind);
      if (kind === "auth") expect(result.failure?.reason).toContain(variable);
      // A side call and a first retry may already be on their way. The tool's own retries would be many more.
      expect(model.requests.length).toBeLessThanOrEqual(3);
    });

    if (adapter?.mcp && !callsMcp) {
      test("calls an MCP server that the operator defined", async () => {
        const { model, harness } = await start(name, variable, docsServer());
        model.on("", ...mcpSteps);

        expectLookup(model, await harness.run(name, { tools: mcpWithTools }));
      });
    }

    for (const other of others) {
      test(`lands a file with ${other}`, async () => {
        const { model, harness, hello } = await start(name, other, {
          files: { "README.md": "# Widgets\n", ...hostile },
        });
        model.on("", hello);

        const { result, changed } = await harness.run(name);

        expect(result.failure, result.transcript).toBeNull();
        expect(Object.keys(changed), result.transcript).toEqual(["hello.txt"]);
        expect(model.keys()).toEqual([key]);
      });
    }
  },
);
