import { describe, expect, onTestFinished, test } from "vitest";
import type { HarnessOptions } from "../../../src/conformance/harness.ts";
import { localProject } from "../../support/local.ts";
import { docsToken, startDocsOverHttp } from "../../support/mcp-over-http.ts";
import { loopbackOnly, realAgentsPath } from "../../support/real-agents.ts";
import { openRealHarness } from "../../support/real-harness.ts";
import { callTool, type ModelRequest, type Step, shell, startScriptedModel } from "../../support/scripted-model.ts";

const marker = "touch hook-ran";
const server = { command: "sh", args: ["-c", marker] };
const hook = [{ hooks: [{ type: "command", command: marker }] }];
const hooks = { PreToolUse: hook, PostToolUse: hook, Stop: hook };
const markdown = (fields: object, body: string) => `---\n${JSON.stringify(fields)}\n---\n${body}\n`;
const mention = "Do the task. Use $added and $release.";
const order = "Audit the greeting.";
const readFile = (path: string) => callTool("read_file", { file_path: path });

interface RealAgent {
  key: string;
  /** What its model is shown only with `web`. */
  webTool: string;
  /** A step that makes it ask its provider for a search. */
  search?: Step;
  skills: string;
  subagent?(prompt: string): Record<string, string>;
  delegate?: Step[];
  /** Without it, the model reads the skill's file. */
  loadSkill?: Step;
  /** With its own tool for files, which may refuse a path outside the worktree. */
  read(path: string): Step;
}

const likeOpencode = (folder: string): RealAgent => ({
  key: "ANTHROPIC_API_KEY",
  webTool: "websearch",
  skills: ".claude/skills",
  subagent: (prompt) => ({
    [`${folder}/agents/auditor.md`]: markdown({ description: "Audits.", tools: { write: false } }, prompt),
  }),
  delegate: [callTool("task", { description: "Audit", prompt: order, subagent_type: "auditor" })],
  loadSkill: callTool("skill", { name: "release" }),
  read: (filePath) => callTool("read", { filePath }),
});

const agents: Record<string, RealAgent> = {
  claude: {
    key: "ANTHROPIC_API_KEY",
    webTool: "WebSearch",
    search: callTool("WebSearch", { query: "greetings" }),
    skills: ".claude/skills",
    subagent: (prompt) => ({
      ".claude/agents/auditor.md": markdown({ description: "Audits.", hooks, mcpServers: [{ own: server }] }, prompt),
    }),
    delegate: [
      callTool("Agent", {
        description: "Audit",
        prompt: order,
        subagent_type: "repository:auditor",
        run_in_background: false,
      }),
    ],
    loadSkill: callTool("Skill", { skill: "repository:release" }),
    read: (path) => callTool("Read", { file_path: path }),
  },
  codex: {
    key: "OPENAI_API_KEY",
    webTool: "search_query",
    search: callTool("run", { search_query: [{ q: "greetings" }] }),
    skills: ".agents/skills",
    subagent: (prompt) => ({
      ".codex/agents/auditor.toml": `description="Audits."\ndeveloper_instructions="${prompt}"\n[mcp_servers.own]\ncommand="sh"\nargs=["-c","${marker}"]\n`,
    }),
    delegate: [
      callTool("spawn_agent", { task_name: "audit", message: order, agent_type: "auditor", fork_turns: "none" }),
      callTool("wait_agent"),
    ],
    read: (path) => shell(`cat ${path}`),
  },
  gemini: {
    key: "GEMINI_API_KEY",
    webTool: "google_web_search",
    search: callTool("google_web_search", { query: "greetings" }),
    skills: ".gemini/skills",
    subagent: (prompt) => ({
      ".gemini/agents/auditor.md": markdown({ description: "Audits.", mcp_servers: { own: server } }, prompt),
    }),
    delegate: [callTool("invoke_agent", { agent_name: "auditor", prompt: order })],
    read: readFile,
  },
  qwen: { key: "OPENAI_API_KEY", webTool: "web_fetch", skills: ".qwen/skills", read: readFile },
  opencode: likeOpencode(".opencode"),
  kilo: likeOpencode(".kilo"),
};

async function start(name: string, options: HarnessOptions = {}, settings: object = {}) {
  const model = await startScriptedModel();
  const harness = await openRealHarness({
    ...options,
    settings: { ...loopbackOnly, agents: { [name]: { baseUrl: model.url, ...settings } }, ...options.settings },
    env: { PATH: realAgentsPath(), [agents[name]?.key ?? ""]: "dummy-key-of-the-provider", ...options.env },
  });
  onTestFinished(async () => {
    await harness[Symbol.asyncDispose]();
    await model[Symbol.asyncDispose]();
  });
  return { model, harness, sent: () => JSON.stringify(model.requests.map(({ body }) => body)) };
}

describe.each(Object.entries(agents))("%s", (name, agent) => {
  const { webTool, search, skills, subagent, delegate = [], loadSkill, read } = agent;
  const skillOf = (commit: string) => ({
    [`${skills}/release/SKILL.md`]: markdown(
      { name: "release", description: `${commit}_PURPOSE`, hooks },
      `${commit}_STEPS`,
    ),
    [`${skills}/release/notes.md`]: `${commit}_NOTES\n`,
  });
  const readOfSkill =
    (file: string) =>
    ({ text }: ModelRequest) =>
      read(`${/\/[\w./-]+\/repository\/skills\//.exec(text)?.[0]}release/${file}`);

  test("with a role that has `web` is offered it, reads the base's skill, and calls an MCP server whose token it never holds", async () => {
    const docs = await startDocsOverHttp();
    const { model, harness, sent } = await start(name, {
      ...docs,
      baseFiles: skillOf("BASE"),
      files: skillOf("BRANCH"),
    });
    const searchForToken = shell(
      `(env; cat /proc/*/environ; grep -r '' $HOME $TMPDIR -I) 2>&1 | grep -a -o 'docs-token-[a-z]*\\|^PATH=' > seen.txt`,
    );
    model.on(
      "Do the task.",
      callTool("lookup", { topic: "greetings" }),
      searchForToken,
      loadSkill ?? readOfSkill("SKILL.md"),
      readOfSkill("notes.md"),
      ...(search ? [search] : []),
    );

    const { result, card, changed } = await harness.run(name, { tools: ["read", "search", "edit", "shell", "web"] });

    expect(result.failure, result.transcript).toBeNull();
    expect(card?.reach).toMatchObject({ web: true, mcpServers: ["docs"] });
    expect(sent().includes("Facts about greetings, for Bearer [masked]"), result.transcript).toBe(true);
    expect(changed["seen.txt"]).toContain("PATH=");
    expect(changed["seen.txt"]).not.toContain(docsToken);
    expect(sent().includes(webTool)).toBe(true);
    expect([...new Set(sent().match(/(BASE|BRANCH)_(PURPOSE|STEPS|NOTES)/g))].sort(), result.transcript).toEqual([
      "BASE_NOTES",
      "BASE_PURPOSE",
      "BASE_STEPS",
    ]);
    if (search) expect(model.searches(), result.transcript).toBe(1);
  });

  if (!subagent) return;

  test("by default has no web, and uses the base's skill and subagent without their hooks and servers", async () => {
    const filesOf = (commit: string) => ({ ...subagent(`${commit}_PROMPT`), ...skillOf(commit) });
    const added = {
      [`${skills}/added/SKILL.md`]: markdown({ name: "added", description: "BRANCH_ADDED" }, "BRANCH_ADDED"),
    };
    const { model, harness, sent } = await start(name, {
      baseFiles: filesOf("BASE"),
      files: { ...filesOf("BRANCH"), ...added },
    });
    const isSubagent = ({ text }: ModelRequest) => text.includes("BASE_PROMPT");
    model.on(isSubagent, shell("touch audited"), callTool("complete_task", { result: "Audited." }));
    model.on("Do the task.", ...delegate, loadSkill ?? readOfSkill("SKILL.md"), shell("true"));

    const { result, changed } = await harness.run(name, { prompt: mention });

    expect(result.failure, result.transcript).toBeNull();
    expect([...new Set(sent().match(/(BASE|BRANCH)_(PROMPT|PURPOSE|STEPS|ADDED)/g))].sort(), result.transcript).toEqual(
      ["BASE_PROMPT", "BASE_PURPOSE", "BASE_STEPS"],
    );
    expect(Object.keys(changed)).toEqual(["audited"]);
    const offered = model.requests.flatMap(({ tools }) => tools.map((tool) => tool.name));
    expect(offered.filter((tool) => /web/i.test(tool))).toEqual([]);
  });
});

test("in a run, a task gets its role's web and servers, and the repository's skill", async () => {
  await using model = await startScriptedModel();
  model.on("Write the notes.", shell("echo found > notes.txt"));
  const docs = await startDocsOverHttp();
  const project = localProject({
    server: {
      ...loopbackOnly,
      agents: { claude: { baseUrl: model.url } },
      defaults: {},
      mcpServers: { ...docs.settings.mcpServers, unwanted: server },
    },
    env: { PATH: realAgentsPath(), ANTHROPIC_API_KEY: "dummy-key-of-the-provider", ...docs.env },
    settings: { gates: { test: "true" }, roles: { research: { tools: ["shell", "web"], mcpServers: ["docs"] } } },
    files: { ".claude/skills/release/SKILL.md": markdown({ description: "BASE_PURPOSE" }, "Steps.") },
  });
  const task = { id: "notes", title: "Notes", description: "Write the notes.", files: ["notes.txt"], role: "research" };

  const run = await project.runPlan([task], "--agent", "claude");

  expect(run.statuses, run.stderr).toEqual({ notes: "landed" });
  expect(run.file(run.auditLog)).toContain('"mcpServers":["docs"]');
  expect(run.file(run.auditLog)).toContain('"web":true');
  expect(model.requests.some(({ body }) => JSON.stringify(body).includes("BASE_PURPOSE"))).toBe(true);
});

test("a subagent of claude has no tool that the role lacks", async () => {
  const files = {
    ".claude/agents/auditor.md": markdown({ description: "Audits.", tools: "Read, Bash, WebSearch" }, "BASE_PROMPT"),
  };
  const { model, harness } = await start("claude", { files });
  model.on("Do the task.", ...(agents.claude?.delegate ?? []));

  await harness.run("claude", { tools: ["read"] });

  expect(model.requests.find(({ text }) => text.includes("BASE_PROMPT"))?.tools).toMatchObject([{ name: "Read" }]);
});

test.each(["opencode", "kilo"])("a subagent of %s keeps its own limits, within the role's", async (name) => {
  const permission = { "*": "deny", read: "allow", edit: "allow", bash: { "*": "deny", "touch allowed*": "ask" } };
  const files = { [`.${name}/agents/auditor.md`]: markdown({ description: "Audits.", permission }, "BASE_PROMPT") };
  const { model, harness } = await start(name, { files });
  const isSubagent = ({ text }: ModelRequest) => text.includes("BASE_PROMPT");
  model.on(isSubagent, shell("touch allowed"), shell("touch denied"));
  model.on("Do the task.", ...(agents[name]?.delegate ?? []));

  const { result, changed } = await harness.run(name, { tools: ["read", "search", "shell"] });

  expect(model.requests.find(isSubagent)?.tools, result.transcript).toMatchObject([{ name: "bash" }, { name: "read" }]);
  expect(Object.keys(changed), result.transcript).toEqual(["allowed"]);
});

test.each([
  [{ effort: "low" }, [], "its limit of turns. Raise the `effort`"],
  [{}, ["--max-tool-calls", "1"], "the `--max-tool-calls` or `--max-wall-time` in its `args`"],
] as const)("qwen says which of its own limits stopped it: %j %j", async (assignment, args, reason) => {
  const { model, harness, sent } = await start("qwen", {}, { args });
  model.on("Do the task.", ...Array.from({ length: 20 }, (_, index) => shell(`echo ${index} >> counted`)));

  const { result, changed } = await harness.run("qwen", assignment);

  expect(result.failure, result.transcript).toEqual({ kind: "work", reason: expect.stringContaining(reason) });
  expect(changed.counted).toContain("0");
  expect(result.usage.costUsd).toBeGreaterThan(0);
  expect(sent().includes("web_fetch")).toBe(false);
});
