import { expect, test } from "vitest";
import { reviewAnswer } from "../../testkit/script.ts";
import { localProject } from "../support/local.ts";

const criteria = ["It greets by name", "It is polite"];
const met = { met: true, evidence: "Seen in a.txt." };
const passing = { criteria: [met, met], findings: [], summary: "Adds a greeting." };
const rude = { path: "a.txt", line: 1, blocking: true, text: "It insults the user." };

test("`divisi run` has the change reviewed, a finding repaired within the plan's files, and the repair reviewed", async () => {
  const project = localProject({ settings: { setup: "touch installed", gates: { test: "true" } } });
  const { agent } = project;
  agent.proposes([{ id: "review-1", title: "Greet", files: ["a.txt"] }], { criteria });
  agent.on("review-1").does({ files: { "a.txt": "Hello, fool\n" }, say: "Trust me, it is perfect." });
  agent
    .on("(review)")
    .does({ shell: "test -f installed && echo x > a.txt", say: reviewAnswer({ criteria: [met], findings: [rude] }) })
    .says(reviewAnswer(passing));
  agent.on("review-2").writes({ "a.txt": "Hello\n", "other.txt": "" }).writes({ "a.txt": "Hello, friend\n" });

  const run = await project.run("Greet the user");

  expect(run).toMatchObject({ exit: 0, status: "succeeded", statuses: { "review-1": "landed", "review-2": "landed" } });
  expect([run.file("a.txt"), run.file("other.txt")]).toEqual(["Hello, friend\n", null]);
  const [first, second] = agent.calls("(review)").map(({ prompt }) => prompt);
  expect(first).toMatch(/Greet the user[\s\S]*2\. It is polite[\s\S]*\+Hello, fool[\s\S]*test \(`true`\): passed/);
  expect(first).not.toContain("Trust me");
  expect(second).toMatch(/\+Hello, friend[\s\S]*What the last review found[\s\S]*It insults the user/);
  const [repair, again] = agent.calls("review-2").map(({ prompt }) => prompt);
  expect(repair).toMatch(/It is polite\n\nThe reviewer did not judge it[\s\S]*a\.txt:1\n\nIt insults the user/);
  expect(again).toContain("`other.txt`, which the task does not own");
});

test("an answer that is no review is repaired once, and is never a pass", async () => {
  const project = localProject({ settings: { review: "always" } });
  project.agent.on("(review)").says("Looks good to me!").says("```divisi-review\n{}\n```");

  const run = await project.runPlan(["a"]);

  expect(run).toMatchObject({ exit: 1, status: "partial", reason: expect.stringMatching(/no usable review.*empty/) });
  expect(run.file("a.txt")).toBe("a\n");
  expect(project.agent.calls("(review)").map(({ prompt }) => prompt.includes("Looks good"))).toEqual([false, true]);
});
