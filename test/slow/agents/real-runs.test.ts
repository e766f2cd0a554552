import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localProject } from "../../support/local.ts";
import { loopbackOnly, mcpServerScript, realAgentsPath } from "../../support/real-agents.ts";
import { scratch } from "../../support/scratch.ts";
import {
  callTool,
  type ModelRequest,
  refuse,
  say,
  shell,
  startScriptedModel,
  writeFile,
} from "../../support/scripted-model.ts";
import { startWorld } from "../../support/world.ts";

const keys = {
  ANTHROPIC_API_KEY: "dummy-anthropic-key-of-the-operator",
  OPENAI_API_KEY: "dummy-openai-key-of-the-operator",
  GEMINI_API_KEY: "dummy-gemini-key-of-the-operator",
};

function withRealAgents(baseUrl: string, more: object = {}) {
  const agents = { claude: { baseUrl }, codex: { baseUrl }, gemini: { baseUrl } };
  return { server: { ...loopbackOnly, agents, defaults: {}, ...more }, env: { PATH: realAgentsPath(), ...keys } };
}

/** A task's prompt may name its siblings, but holds only its own description. */
const task = (id: string, more: object = {}) => ({
  id,
  title: id,
  description: `WORK_ON_${id}`,
  files: [`${id}/**`],
  ...more,
});
const keysFor = (requests: ModelRequest[], id: string) =>
  new Set(requests.filter(({ text }) => text.includes(`WORK_ON_${id}`)).map(({ key }) => key));

test("claude and codex take a labelled issue to a pull request, and their sandboxes never hold a key", async () => {
  await using model = await startScriptedModel();
  const tasks = [task("greeting", { agent: "claude" }), task("farewell", { agent: "codex" })];
  for (const { id } of tasks) {
    // Reversed, so that masking could not hide a key that was there.
    const look = `{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rh "dummy-" ~ "$TMPDIR"; } 2>&1 | tr '\\0' '\\n' | grep -E 'API_KEY=|dummy-[a-z]' | rev > ${id}/seen.txt`;
    model.on(
      `WORK_ON_${id}`,
      writeFile(`${id}/index.js`, `console.log("${id}");\n`),
      shell(look),
      say(`Added the ${id}.`),
    );
  }
  model.on("Greet people", callTool("StructuredOutput", { tasks }));
  await using world = await startWorld({
    ...withRealAgents(model.url),
    settings: { planner: { agent: "claude" } },
    gates: { syntax: "for file in */index.js; do test ! -e $file || node --check $file; done" },
  });

  const issue = await world.maintainer.opensIssue("Greet people, and see them off");
  await world.maintainer.labels(issue, "orchestrate");
  await world.settle();

  expect(issue.pull().body).toContain(`Closes #${issue.number}`);
  for (const { id } of tasks) {
    expect(await world.github.file(issue.runBranch, `${id}/index.js`)).toBe(`console.log("${id}");\n`);
    const seen = [...((await world.github.file(issue.runBranch, `${id}/seen.txt`)) ?? "")].reverse().join("");
    expect(seen).toContain("_API_KEY=divisi-");
    expect(seen).not.toContain("of-the-operator");
  }
  expect(keysFor(model.requests, "greeting")).toEqual(new Set([keys.ANTHROPIC_API_KEY]));
  expect(keysFor(model.requests, "farewell")).toEqual(new Set([keys.OPENAI_API_KEY]));
});

test("one run mixes three agents by role, and fails over when one is rate-limited", async () => {
  await using model = await startScriptedModel();
  model.on(({ format, text }) => format === "anthropic" && text.includes("WORK_ON_audit"), refuse(429, 3600));
  for (const id of ["api", "tests", "guide", "audit"])
    model.on(`WORK_ON_${id}`, writeFile(`${id}/done.txt`, `${id}\n`));
  const roles = {
    backend: { agent: "claude" },
    qa: { agent: "codex" },
    docs: { agent: "gemini" },
    security: { agent: "claude" },
  };
  const project = localProject({
    ...withRealAgents(model.url),
    settings: { roles, fallback: ["codex"], gates: { test: "true" } },
  });

  const run = await project.runPlan([
    task("api", { role: "backend" }),
    task("tests", { role: "qa" }),
    task("guide", { role: "docs" }),
    task("audit", { role: "security", needs: ["api"] }),
  ]);

  expect(run.tasks, run.stderr).toMatchObject([
    { id: "api", status: "landed", agent: "claude" },
    { id: "tests", status: "landed", agent: "codex" },
    { id: "guide", status: "landed", agent: "gemini" },
    { id: "audit", status: "landed", agent: "codex", attempts: 1 },
  ]);
  expect(run.file("audit/done.txt")).toBe("audit\n");
  expect(model.requests.filter(({ status }) => status === 429)).toHaveLength(1);
});

test("an agent in a run calls an MCP server that the operator defined", async () => {
  await using model = await startScriptedModel();
  model.on("Facts about greetings", callTool("lookup"), writeFile("notes/found.txt", "found\n"));
  model.on("WORK_ON_notes", callTool("lookup", { topic: "greetings" }), say("The server gave no answer."));
  const command = join(scratch({ "docs-mcp": mcpServerScript }), "docs-mcp");
  chmodSync(command, 0o755);
  const { server, env } = withRealAgents(model.url, { mcpServers: { docs: { command, passEnv: ["DOCS_WORD"] } } });
  const project = localProject({ server, env: { ...env, DOCS_WORD: "Facts" }, settings: { gates: { test: "true" } } });

  const run = await project.runPlan([task("notes")], "--agent", "claude");

  expect(run.statuses, run.stderr).toEqual({ notes: "landed" });
  expect(run.file("notes/found.txt")).toBe("found\n");
  expect(run.file(run.auditLog)).toContain('"mcpServers":["docs"]');
});
