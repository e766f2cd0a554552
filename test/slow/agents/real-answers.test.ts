import { expect, test } from "vitest";
import { localProject } from "../../support/local.ts";
import { loopbackOnly, realAgentsPath } from "../../support/real-agents.ts";
import { callTool, say, shell, startScriptedModel, writeFile } from "../../support/scripted-model.ts";

function projectWith(baseUrl: string) {
  return localProject({
    server: { ...loopbackOnly, agents: { claude: { baseUrl }, codex: { baseUrl } }, defaults: {} },
    env: { PATH: realAgentsPath(), ANTHROPIC_API_KEY: "dummy-anthropic-key", OPENAI_API_KEY: "dummy-openai-key" },
    settings: { gates: { test: "true" } },
  });
}

/** How a model gives each tool its typed answer. */
const typed = {
  claude: (value: Record<string, unknown>) => callTool("StructuredOutput", value),
  codex: (value: Record<string, unknown>) => say(JSON.stringify(value)),
};

const task = (id: string) => ({ id, description: `WORK_ON_${id}`, files: [`${id}.txt`] });

test.each(["claude", "codex"] as const)("%s plans and reports through its schema option", async (agent) => {
  await using model = await startScriptedModel();
  const answer = typed[agent];
  model.on("WORK_ON_a", writeFile("a.txt", "a\n"), answer({ status: "partial", summary: "Not: the #2 part." }));
  model.on("WORK_ON_b", writeFile("b.txt", "b\n"), answer({ status: "question", summary: "Per user?" }));
  model.on("Limit the rate", answer({ title: "Add a limit", tasks: [task("a"), task("b")] }));

  const run = await projectWith(model.url).run("Limit the rate", "--agent", agent);

  expect(run.statuses, run.stderr).toEqual({ a: "landed", b: "blocked" });
  expect(run).toMatchObject({ status: "partial", message: "Per user?" });
  expect(run.attention.join("\n")).toContain("Not: the #2 part.");
  expect([run.file("a.txt"), run.file("b.txt")]).toEqual(["a\n", null]);
  if (agent === "codex") for (const { body } of model.requests) expectStrict(body.text.format.schema);
});

test.each(["claude", "codex"] as const)("%s reviews, and may run the code", async (agent) => {
  await using model = await startScriptedModel();
  const answer = typed[agent];
  const finding = { path: "a.txt", line: 1, blocking: true, text: "FOUND_FAULT" };
  const review = (met: boolean) =>
    answer({ criteria: [{ met, evidence: "Ran it." }], findings: met ? [] : [finding], summary: "Adds a limit." });
  model.on("What the last review found", review(true));
  model.on("You are reviewing", shell('echo "phase $DIVISI_PHASE: $(cat a.txt)"; echo spoilt > a.txt'), review(false));
  model.on("FOUND_FAULT", writeFile("a.txt", "repaired\n"), answer({ status: "done", summary: "Repaired." }));
  model.on("WORK_ON_a", writeFile("a.txt", "faulty\n"), answer({ status: "done", summary: "Done." }));
  model.on("Limit the rate", answer({ criteria: ["It has a limit"], tasks: [task("a")] }));

  const run = await projectWith(model.url).run("Limit the rate", "--agent", agent);

  expect(run.statuses, run.stderr).toEqual({ a: "landed", "review-1": "landed" });
  expect(run).toMatchObject({ status: "succeeded", review: { status: "passed", agent, summary: "Adds a limit." } });
  expect(run.file("a.txt")).toBe("repaired\n");
  expect(JSON.stringify(model.requests.map(({ body }) => body))).toContain("phase review: faulty");
  if (agent === "codex") for (const { body } of model.requests) expectStrict(body.text.format.schema);
});

test("claude's answer still counts when its model writes a block and never calls the tool", async () => {
  await using model = await startScriptedModel();
  model.on("You MUST call the StructuredOutput tool", say("I have answered above."));
  model.on("Limit the rate", say("```yaml\nquestion: Per user?\n```"));

  const run = await projectWith(model.url).run("Limit the rate", "--agent", "claude");

  expect(run, run.stderr).toMatchObject({ status: "needs-input", message: "Per user?" });
});

/** The rules of OpenAI's structured outputs, which the scripted model does not enforce. */
// biome-ignore lint/suspicious/noExplicitAny: it is whatever Codex sent
function expectStrict(schema: any) {
  if (schema.type === "object") {
    expect(schema).toMatchObject({ additionalProperties: false, required: Object.keys(schema.properties) });
  }
  for (const inner of [schema.items ?? [], schema.anyOf ?? [], Object.values(schema.properties ?? {})].flat()) {
    expectStrict(inner);
  }
}
