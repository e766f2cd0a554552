import { expect, test } from "vitest";
import { releasedKind } from "../../../src/store/tables/records.ts";
import { finished } from "../../support/publishing.ts";
import { startWorld } from "../../support/world.ts";
import { commandsRun } from "./support.ts";

const gates = { test: "! grep -l broken *.txt" };

test("on a person's pull request, commands wait their turn through a restart, under the base's policy", async () => {
  await using world = await startWorld({ gates });
  const { maintainer, outsider, github } = world;
  const files = { "a.txt": "one\ntwo\n", ".github/divisi.yml": "gates: { lax: 'true' }\n" };
  const pull = await maintainer.opensPull("Count", { branch: "count", files, body: "Counts to two." });
  const block = (id: string) => `\n\`\`\`divisi-plan\ntasks: [{ id: ${id}, files: [${id}.txt] }]\n\`\`\``;

  world.agent.on("first").does({ hang: true });
  await maintainer.comments(pull, `/orchestrate${block("first")}`);
  await world.until(() => world.agent.calls("first").length > 0);
  await maintainer.comments(pull, `/orchestrate${block("second")}`);
  world.planner.proposes([{ id: "third", title: "Three", files: ["a.txt"] }]);
  world.agent.on("third").does({ files: { "a.txt": "one\ntwo\nthree\n" }, say: "Added three." });
  const thread = await maintainer.commentsOnLine(pull, { path: "a.txt", line: 2, body: "Is this all?" });
  await outsider.replies(pull, thread, "SECRET from an outsider");
  await maintainer.replies(pull, thread, "/orchestrate count further");
  await world.settle({ ignoring: ["agents"] });
  expect(pull.botComments().join()).toContain("waits its turn");
  expect(await commandsRun(world)).toEqual(["run"]);

  await world.stop();
  world.agent.on("first").writes({ "first.txt": "1" });
  await world.start();
  await world.settle();
  expect(await commandsRun(world)).toEqual(["run", "run", "run"]);
  expect(await github.file(pull, "a.txt")).toBe("one\ntwo\nthree\n");
  expect(await github.files(pull)).toEqual(expect.arrayContaining(["first.txt", "second.txt"]));
  const prompt = world.agent.calls("third")[0]?.prompt;
  expect(prompt).toMatch(/Counts to two[\s\S]*a\.txt, line 2[\s\S]*Is this all\?[\s\S]*count further/);
  expect(prompt).toContain("grep -l broken");
  expect(prompt).not.toMatch(/SECRET|lax/);
  expect(pull.reviewComments.at(-1)?.body).toContain("Added three.");
  expect(pull.body).toBe("Counts to two.");

  // The branch's name is used again, and the earlier tasks do not come with it.
  await maintainer.closes(pull);
  await maintainer.comments(pull, "/orchestrate more");
  const again = await maintainer.opensPull("Again", { branch: "count", files: { "b.txt": "b" } });
  await maintainer.comments(again, "/orchestrate drop first");
  const fork = await outsider.opensPull("Fork", { fromFork: true, files: { "c.txt": "c" } });
  await maintainer.comments(fork, "/orchestrate fix");
  await world.settle();
  expect(pull.lastBotComment()).toContain("This pull request is closed.");
  expect(again.lastBotComment()).toContain("Divisi has no tasks here.");
  expect(fork.lastBotComment()).toContain("comes from a fork");
  expect(await commandsRun(world)).toHaveLength(3);
  expect(await world.store.records.list(releasedKind)).toHaveLength(3);
  await maintainer.closes(again);
  await maintainer.reopens(pull);
  await world.settle();
  expect(await world.store.records.list(releasedKind)).toEqual([]);
});

test("fix repairs a conflict and failing CI, and autoFix does so unasked, as often as allowed", async () => {
  await using world = await startWorld({ gates, settings: { autoFix: 2 } });
  const { maintainer, reader, github } = world;
  const pull = (await finished(world, ["note"])).pull();
  const firstHead = pull.head.sha;

  await github.ciReports(pull, {
    name: "lint",
    conclusion: "failure",
    log: "checking\n##[error]Too many spaces\nCleaning up",
    annotations: [{ path: "note.txt", start_line: 1, end_line: 1, annotation_level: "failure", message: "Right here" }],
  });
  await github.ciReportsStatus(firstHead, { context: "legacy", state: "failure", description: "Old CI says no" });
  await world.settle();
  expect(world.agent.calls("fix-checks")[0]?.prompt).toMatch(/note\.txt:1: Right here[\s\S]*Too many spaces/);
  expect(world.agent.calls("fix-checks")[0]?.prompt).not.toContain("Cleaning up");

  await github.ciReports(firstHead, { name: "stale", conclusion: "failure" });
  await reader.reviews(pull, { state: "CHANGES_REQUESTED", body: "SECRET from a reader" });
  await world.settle();
  await maintainer.reviews(pull, { state: "CHANGES_REQUESTED", body: "Say please." });
  await world.settle();
  expect(world.agent.calls("fix-review")[0]?.prompt).toContain("Say please.");
  expect(world.agent.calls("fix-review")[0]?.prompt).not.toContain("SECRET");

  await github.ciReportsStatus(pull, { context: "legacy", state: "failure", description: "Old CI says no" });
  await world.settle();
  expect(await commandsRun(world)).toEqual(["run", "auto-fix", "auto-fix"]);

  const base = await maintainer.pushes("main", { "note.txt": "from main\n" });
  world.agent.on("fix-conflicts").writes({ "note.txt": "both\n" });
  await maintainer.comments(pull, "/orchestrate fix");
  await world.settle();
  expect(world.agent.calls("fix-checks-2")[0]?.prompt).toContain("Old CI says no");
  expect(world.agent.calls("fix-review-2")).toEqual([]);
  expect(await github.file(pull, "note.txt")).toBe("both\n");
  expect((await github.commits(pull)).flatMap(({ parents }) => parents)).toContain(base);
  expect(github.conclusions(pull).divisi).toBe("success");
});

test("the App creates its label, and checks a changed settings file", async () => {
  await using world = await startWorld({ settings: { label: "automate" } });
  const { maintainer, outsider, github } = world;
  await maintainer.uninstallsApp();
  await maintainer.installsApp();
  const files = { ".github/divisi.yml": "attempts: 2\ngatse: {}\n" };
  const pull = await outsider.opensPull("Settings", { fromFork: true, files });
  const other = await maintainer.opensPull("Other", { files: { "a.txt": "a" } });
  await world.settle();
  expect(github.record.labels.map(({ name }) => name)).toContain("automate");
  expect(github.conclusions(other)).toEqual({});
  expect(github.check(pull, "divisi settings")).toMatchObject({
    conclusion: "failure",
    annotations: [{ path: ".github/divisi.yml", start_line: 2, message: expect.stringContaining("`gates`") }],
  });

  const own = await maintainer.opensPull("Agent", { files: { ".github/divisi.yml": "agent: nobody\n" } });
  await world.settle();
  expect(github.check(own, "divisi settings").summary).toContain("`nobody`");
  await maintainer.pushes(own, { ".github/divisi.yml": "gates: { lint: make lint }\n" });
  await world.settle();
  await maintainer.reruns(github.check(own, "divisi settings"));
  await world.settle();
  const checks = github.record.checks.filter(({ sha }) => sha === own.head.sha);
  expect(checks.map(({ conclusion }) => conclusion)).toEqual(["success", "success"]);
  expect(checks[0]?.summary).toContain("`make lint`");
});
