import { expect, test } from "vitest";
import { ask, finished, noBroken } from "../../support/publishing.ts";
import { startWorld } from "../../support/world.ts";
import { beforePublishing } from "./support.ts";

test("a thread is told what was done elsewhere, and a remark made during the repair is not taken as answered", async () => {
  const world = await startWorld();
  const { maintainer, agent } = world;
  const pull = (await finished(world, ["api"])).pull();
  const thread = await maintainer.commentsOnLine(pull, { path: "api.txt", line: 1, body: "This needs a test." });

  agent.on("fix-review").does({ files: { "check.txt": "tested\n" }, say: "Added the test." });
  await beforePublishing(
    world,
    () => maintainer.comments(pull, "/orchestrate fix"),
    () => maintainer.replies(pull, thread, "And one for zero."),
  );
  expect(pull.reviewComments.at(-1)?.body).toMatch(
    /Added the test.*`fix-review` landed as \w+, and left `api.txt` as it was/s,
  );

  agent.on("fix-review-2").writes({ "zero.txt": "tested\n" });
  await maintainer.comments(pull, "/orchestrate fix");
  await world.settle();
  expect(agent.calls("fix-review-2")[0]?.prompt).toContain("And one for zero.");
  await maintainer.comments(pull, "/orchestrate fix");
  await world.settle();
  expect(pull.lastBotComment()).toContain("nothing to fix");
});

test("a review that ends with the command is repaired, and a repair that lands replaces one that failed", async () => {
  const world = await startWorld({ gates: noBroken, settings: { attempts: 1 } });
  const { maintainer, agent, github } = world;
  const pull = (await finished(world, ["api"])).pull();

  agent.on("fix-review").writes({ "api.txt": "BROKEN\n" });
  const review = await maintainer.reviews(pull, {
    state: "CHANGES_REQUESTED",
    body: "Say please.\n\n/orchestrate fix",
  });
  await world.settle();
  expect(review.reactions.map(({ content }) => content)).toEqual(["eyes"]);
  expect(agent.calls("fix-review")[0]?.prompt).toContain("Say please.");
  expect(github.conclusions(pull).divisi).toBe("failure");

  agent.on("fix-review").writes({ "api.txt": "please\n" });
  await maintainer.commentsOnLine(pull, { path: "api.txt", line: 1, body: "Right here.\n\n/orchestrate fix" });
  await world.settle();
  expect(pull.reviewComments.at(-1)?.body).toContain("and changed `api.txt`");
  expect(github.conclusions(pull)).toMatchObject({ divisi: "success", "divisi / fix-review": "success" });
});

test("when planning fails on a pull request, the command that is suggested is one that works there", async () => {
  const world = await startWorld();
  const pull = (await finished(world, ["api"])).pull();
  world.planner.proposes([{ id: "outside", files: ["../outside"] }]);
  await world.maintainer.comments(pull, "/orchestrate add docs");
  await world.settle();
  expect(pull.lastBotComment()).toContain("Comment `/orchestrate <instructions>` to try again");
});

test("CI that fails before the pull request is open is still repaired", async () => {
  const world = await startWorld({ settings: { autoFix: 1 } });
  const opening = world.faults.hold(/^POST .*\/pulls$/);
  const issue = await ask(world, ["api"]);
  await opening.reached;
  await world.github.ciReportsStatus(issue.runBranch, { context: "lint", state: "failure", description: "Too long" });
  await world.until(() => world.logged.some(({ message }) => message.includes("still being opened")));
  opening.release();
  await world.until(() => world.agent.calls("fix-checks").length > 0);
  expect(world.agent.calls("fix-checks")[0]?.prompt).toContain("Too long");
  await world.settle();
});

test("a trusted bot's failing check starts no repair, and hides no other failure of that commit", async () => {
  const world = await startWorld({ settings: { autoFix: 1, trustedBots: ["other-ci[bot]"] } });
  const pull = (await finished(world, ["api"])).pull();
  await world.github.ciReports(pull, { name: "advice", conclusion: "failure" });
  await world.settle();
  expect(world.agent.calls("fix-checks")).toEqual([]);

  await world.github.ciReports(pull, { name: "lint", conclusion: "failure", log: "Too long" });
  await world.settle();
  expect(world.agent.calls("fix-checks")[0]?.prompt).toContain("Too long");
});

test("a cancel on the issue stops a command on its pull request that is about to start", async () => {
  const world = await startWorld();
  const issue = await finished(world, ["api"]);
  const preparing = world.faults.hold(/^POST .*\/access_tokens$/);
  await world.maintainer.comments(issue.pull(), "/orchestrate drop api");
  await preparing.reached;
  await world.maintainer.comments(issue, "/orchestrate cancel");
  await world.until(() => issue.lastBotComment()?.includes("No run was in progress"));
  preparing.release();
  await world.settle();
  expect(issue.pull().lastBotComment()).toContain("cancelled before it started");
  expect(await world.store.runs.list()).toHaveLength(1);
});
