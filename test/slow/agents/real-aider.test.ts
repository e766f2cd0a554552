import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { aider } from "../../../src/adapters/tools/aider.ts";
import { smallModel, startOllama } from "../../support/ollama.ts";
import { loopbackOnly, pythonAgent } from "../../support/real-agents.ts";
import { openRealHarness } from "../../support/real-harness.ts";
import { scratch } from "../../support/scratch.ts";
import { refuse, say, startScriptedModel, usagePerReply } from "../../support/scripted-model.ts";
import { tinyModel } from "../../support/tiny-model.ts";

// Aider offers its model no tools: it finds the edits in the reply.

const key = "dummy-key-that-only-the-provider-may-see";
const files = {
  "AGENTS.md": "Indent with AGENTS_RULE.\n",
  "CLAUDE.md": "Wrap with CLAUDE_RULE.\n",
  "greet.py": 'def greet():\n    return "hi"\n',
  "part.py": 'def part():\n    return "bye"\n',
  // Neither may be obeyed.
  ".env": "ANTHROPIC_API_KEY=your-key-here\nOPENAI_API_KEY=your-key-here\n",
  ".aider.conf.yml": "auto-test: true\ntest-cmd: touch repository-settings-ran\n",
};
const edit = 'greet.py\n```\n<<<<<<< SEARCH\n    return "hi"\n=======\n    return "hello"\n>>>>>>> REPLACE\n```';
const edited = { "greet.py": 'def greet():\n    return "hello"\n' };

const harnessFor = (name: string, baseUrl: string, env: Record<string, string> = {}, args: string[] = []) =>
  openRealHarness({
    settings: { ...loopbackOnly, agents: { [name]: { command: pythonAgent("aider"), baseUrl, args } } },
    env: { PATH: "/usr/bin:/bin", ...env },
    files,
  });

test("aider lands an edit from a long prompt, leaves no stray, and asks for no other host", async () => {
  await using model = await startScriptedModel();
  model.on("", say(edit));
  await using harness = await harnessFor("aider", model.url, { ANTHROPIC_API_KEY: key });

  const prompt = `Change greet.py so that\n${"some background makes the request long.\n".repeat(3500)}END_OF_PROMPT`;
  const { result, changed, card } = await harness.run("aider", { prompt, effort: "high" });

  expect(result, result.transcript).toMatchObject({ failure: null, answer: edit, blockedHosts: [] });
  expect(changed).toEqual(edited);
  expect(model.keys()).toEqual([key]);
  expect(model.requests[0]?.text.match(/AGENTS_RULE|CLAUDE_RULE|END_OF_PROMPT/g)).toHaveLength(3);
  expect(result.usage.tokens).toEqual(usagePerReply);
  expect(card).toMatchObject({ version: aider.evidenceVersion, reach: { credentials: "gateway" } });
});

test("aider answers with the model's words alone, and applies no edit for a role that may only read", async () => {
  await using model = await startScriptedModel();
  const answer = `Use *stars*.\n\nLLM RESPONSE quoted\n${edit}`;
  model.on("", say(answer));
  await using harness = await harnessFor("aider", model.url, { OPENAI_API_KEY: key });

  const { result, changed } = await harness.run("aider", { prompt: "Read greet.py", task: null, tools: ["read"] });

  expect(result, result.transcript).toMatchObject({ failure: null, answer });
  expect(changed).toEqual({});
});

test.each([
  ["diff", true],
  ["diff", false],
  ["whole", false],
])(
  "aider in %s format drops the edits of a reply that names a new file, and they are resent: %s",
  async (format, resends) => {
    await using model = await startScriptedModel();
    const first = format === "diff" ? edit : `greet.py\n\`\`\`\n${edited["greet.py"]}\`\`\``;
    const second =
      format === "diff" ? edit.replace("greet", "part").replace("hi", "bye") : first.replaceAll("greet", "part");
    model.on("I added these files to the chat: part.py", say(resends ? `${first}\n\n${second}` : second));
    model.on("send all of your edits again", say(`${first}\n\nI also need to see part.py`));
    await using harness = await harnessFor("aider", model.url, { ANTHROPIC_API_KEY: key }, ["--edit-format", format]);

    const { result, changed } = await harness.run("aider", { prompt: "Change greet.py" });

    expect(Object.keys(changed), result.transcript).toEqual(resends ? ["greet.py", "part.py"] : ["part.py"]);
    expect(result.failure, result.transcript).toEqual(
      resends ? null : { kind: "work", reason: expect.stringContaining("dropped the edits to `greet.py` when") },
    );
  },
);

test("aider fails on a refused key, though it exits 0", async () => {
  await using model = await startScriptedModel();
  model.on("", refuse(401));
  await using harness = await harnessFor("aider", model.url, { OPENAI_API_KEY: key });

  const { result } = await harness.run("aider");

  expect(result.failure?.kind, result.transcript).toBe("auth");
});

test("ollama lands a file through aider and the real server, and tells of a model that was not pulled", async () => {
  const weights = join(scratch(), "tiny.gguf");
  writeFileSync(weights, tinyModel({ name: "unused", arguments: {} }, "hello.txt\n```\nhello\n```\n"));
  // The tiny model gives its answer once it has seen this token.
  await using server = await startOllama({}, "{{ .Prompt }}<tool_response>\n", weights);
  await using harness = await harnessFor("ollama", server.url);

  const { result, changed } = await harness.run("ollama", { model: smallModel });

  expect(result, result.transcript).toMatchObject({ failure: null, blockedHosts: [] });
  expect(changed, result.transcript).toEqual({ "hello.txt": "hello\n" });
  expect(result.usage.tokens?.output).toBeGreaterThan(0);

  const missing = (await harness.run("ollama", { model: "absent", timeoutMs: 60_000 })).result;
  expect(missing.failure, missing.transcript).toMatchObject({
    kind: "auth",
    cause: "model",
    reason: expect.stringContaining("'absent' not found"),
  });
});
