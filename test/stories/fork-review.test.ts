import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reviewAnswer } from "../../testkit/script.ts";
import { scratch } from "../support/scratch.ts";
import { callTool, say, startScriptedModel } from "../support/scripted-model.ts";
import { startWorld } from "../support/world.ts";

const passing = { criteria: [{ met: true, evidence: "Seen." }], findings: [], summary: "It greets." };

test("a fork's change is only read: nothing runs, and none of its files reach the disk", async () => {
  await using model = await startScriptedModel();
  const traces = scratch({ ".keep": "" });
  const leave = (name: string) => `touch ${traces}/${name}`;
  await using world = await startWorld({
    files: { "a.txt": "From the base\n" },
    gates: { test: leave("gate") },
    settings: { setup: leave("setup"), services: { db: { run: leave("service"), ready: "true" } } },
    env: { ANTHROPIC_API_KEY: "dummy-key-of-the-operator" },
    server: {
      agents: { anthropic: { baseUrl: model.url, model: "priced" } },
      prices: { priced: { input: 10, output: 100 } },
      mcpServers: { docs: { command: "touch", args: [`${traces}/mcp`] } },
    },
  });
  const { agent, github, maintainer, outsider, home } = world;
  model.on("", callTool("read", { path: "a.txt" }), say(reviewAnswer(passing)));
  const settings = JSON.stringify({ setup: leave("fork") });
  const files = { "a.txt": "From the fork\n", ".github/divisi.yml": settings, "logo.png": "\0PNG" };
  const pull = await outsider.opensPull("Reword", { fromFork: true, files });

  await maintainer.comments(pull, "/orchestrate review");
  await world.settle();
  expect(pull.lastBotComment()).toContain("cannot be kept from `edit`");
  expect(await world.store.runs.list({})).toEqual([]);

  await maintainer.comments(pull, "/orchestrate review --agent anthropic");
  await world.settle();
  expect(github.conclusions(pull)["divisi review"]).toBe("neutral");
  expect(pull.lastBotComment()).toContain("None of it was run.");
  expect(pull.statusComment()).toContain("not UTF-8 in the change: `logo.png`");
  expect(pull.statusComment()).toMatch(/cost \$\d/);
  const [first, second] = model.requests;
  expect(first?.tools.map(({ name }) => name)).toEqual(["read", "list", "search"]);
  expect(first?.text).toContain("+From the fork");
  expect(JSON.stringify(second?.body.messages.at(-1))).toContain("From the base");
  expect(agent.calls()).toEqual([]);
  expect(readdirSync(traces)).toEqual([".keep"]);
  expect(readdirSync(home, { recursive: true }).join("\n")).not.toMatch(/quarantine|logo\.png/);
  const [mirror = ""] = readdirSync(join(home, "mirrors"));
  const list = ["--git-dir", join(home, "mirrors", mirror), "cat-file", "--batch-all-objects", "--batch"];
  const objects = execFileSync("git", list).toString();
  expect(objects).toContain("From the base");
  expect(objects).not.toContain("From the fork");

  await outsider.pushes(pull, { "big.txt": "A line of text\n".repeat(30_000) });
  await maintainer.comments(pull, "/orchestrate review --agent anthropic");
  await world.settle();
  expect(pull.lastBotComment()).toContain("at most 300 KB from a fork");
  await maintainer.closes(pull);
  await maintainer.comments(pull, "/orchestrate review --agent anthropic");
  await world.settle();
  expect(pull.lastBotComment()).toContain("This pull request is closed.");
  expect(model.requests).toHaveLength(2);
});

test("a fork's reviewer is granted nothing, and a runner that cannot limit it does not start it", async () => {
  const tools = scratch({ ".keep": "" });
  const [command, seen] = [join(tools, "claude"), join(tools, "seen")];
  const record = `{ echo "$@"; env; cat "$TMPDIR/claude-mcp.json"; } > ${seen}.new; mv ${seen}.new ${seen}`;
  writeFileSync(command, `#!/bin/sh\n[ "$1" = --version ] && exit\n${record}\nexec sleep 600\n`, { mode: 0o755 });
  await using model = await startScriptedModel();
  await using world = await startWorld({
    settings: { review: { agent: "reader" } },
    env: { ANTHROPIC_API_KEY: "secret-model-key", GRANTED: "secret-grant", PASSED: "secret-passed" },
    server: {
      agents: { reader: { adapter: "claude", command, baseUrl: model.url, passEnv: ["PASSED"] } },
      env: { agent: ["GRANTED"] },
      mcpServers: { docs: { command: "true" } },
    },
  });
  const { agent, github, maintainer, outsider } = world;
  const pull = await outsider.opensPull("Reword", { fromFork: true, files: { "a.txt": "a\n" } });
  await maintainer.comments(pull, "/orchestrate review");
  await world.until(() => existsSync(seen));
  expect(readFileSync(seen, "utf8")).toMatch(/--tools Read,Grep,Glob [\s\S]*\{"mcpServers":\{\}\}/);
  expect(readFileSync(seen, "utf8")).not.toContain("secret-");

  await world.restart({ agents: { reader: agent.settings("reader") } });
  await world.settle();
  expect(agent.calls()).toEqual([]);
  expect(github.conclusions(pull)["divisi review"]).toBe("failure");
  expect(pull.lastBotComment()).toMatch(/Could not review[\s\S]*cannot be kept from[\s\S]*`\/orchestrate review`/);
});
