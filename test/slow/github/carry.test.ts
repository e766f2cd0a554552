import { expect, test } from "vitest";
import { ask, finished, holdPublishing, noBroken } from "../../support/publishing.ts";
import { startWorld } from "../../support/world.ts";
import { beforePublishing } from "./support.ts";

test("a carried task that fails takes only its dependants with it, and a held patch is still offered", async () => {
  const world = await startWorld({ gates: noBroken, settings: { attempts: 1, parallel: 1, approval: "never" } });
  const pull = (await finished(world, ["docs"])).pull();
  const workflow = ".github/workflows/ci.yml";
  world.planner.proposes([
    "api",
    { id: "client", files: ["client.txt"], needs: ["api"] },
    "banner",
    { id: "ci", files: [workflow] },
  ]);
  world.agent.on("ci").writes({ [workflow]: "on: push\n" });
  await beforePublishing(
    world,
    () => world.maintainer.comments(pull, "/orchestrate add an API"),
    async () => {
      await world.maintainer.pushes(pull, { "api.txt": "theirs\n" });
      world.agent.on("api").writes({ "api.txt": "BROKEN\n" });
    },
  );

  expect(world.github.conclusions(pull)).toMatchObject({
    divisi: "failure",
    "divisi / api": "failure",
    "divisi / client": "skipped",
    "divisi / banner": "success",
  });
  expect(await world.github.file(pull, "api.txt")).toBe("theirs\n");
  expect(world.agent.calls("banner")).toHaveLength(1);
  expect(pull.botComments().join()).toContain("The patch of `ci` is held");
});

test("a drop that cannot be carried onto a person's commit leaves its missing dependant missing", async () => {
  const world = await startWorld({ gates: noBroken, settings: { attempts: 1 } });
  world.agent.on("client").writes({ "client.txt": "BROKEN\n" });
  const pull = (await finished(world, ["api", { id: "client", files: ["client.txt"], needs: ["api"] }])).pull();
  await beforePublishing(
    world,
    () => world.maintainer.comments(pull, "/orchestrate drop api"),
    () => world.maintainer.pushes(pull, { "api.txt": "theirs\n" }),
  );

  expect(await world.github.file(pull, "api.txt")).toBe("theirs\n");
  expect(world.github.conclusions(pull)).toMatchObject({ divisi: "failure", "divisi / client": "failure" });
});

test("a person's commit that arrives during a run is kept, and the work is gated again on top of it", async () => {
  const world = await startWorld({ gates: noBroken, settings: { attempts: 1 } });
  const pull = (await finished(world, ["docs"])).pull();

  const publishing = holdPublishing(world);
  world.planner.proposes(["api", "bad"]);
  world.agent.on("api").reports("done", "Clients need one.\n\n- It has one route.", { "api.txt": "api\n" });
  world.agent.on("bad").writes({ "bad.txt": "BROKEN\n" });
  await world.maintainer.comments(pull, "/orchestrate add an API");
  await publishing.reached;
  const theirs = await world.maintainer.pushes(pull, { "mine.txt": "mine\n" });
  publishing.release();
  await world.settle();

  const [api, log] = await world.github.commits(pull, theirs);
  expect(api?.parents).toEqual([theirs]);
  expect(api?.message).toMatch(/^Do api\n\nClients need one\.\n\n- It has one route\.\n\nDivisi-Run.*Agent: scripted/s);
  expect(world.agent.calls("api")).toHaveLength(1);
  expect(world.github.checks(theirs)).toEqual([]);
  expect(world.github.check(log?.sha ?? "", "divisi").summary).toContain(`Gated tree: \`${api?.tree}\``);
  expect(world.github.conclusions(pull)).toMatchObject({ "divisi / api": "success", "divisi / bad": "failure" });
});

test("work that conflicts with a person's new commit goes back to its agent, on top of that commit", async () => {
  const world = await startWorld();
  const pull = (await finished(world, ["docs"])).pull();
  world.planner.proposes(["api"]);
  await beforePublishing(
    world,
    () => world.maintainer.comments(pull, "/orchestrate add an API"),
    async () => {
      await world.maintainer.pushes(pull, { "api.txt": "theirs\n" });
      world.agent.on("api").writes({ "api.txt": "theirs\napi\n" });
    },
  );

  expect(world.agent.calls("api").at(-1)?.prompt).toContain("conflicts");
  expect(await world.github.file(pull, "api.txt")).toBe("theirs\napi\n");
  expect(world.github.conclusions(pull).divisi).toBe("success");
});

test("a commit that a person took off the branch is not brought back", async () => {
  const world = await startWorld();
  const pull = (await finished(world, ["docs"])).pull();
  const before = pull.head.sha;
  await world.maintainer.pushes(pull, { "regret.txt": "oops\n" });
  world.planner.proposes(["api"]);
  await beforePublishing(
    world,
    () => world.maintainer.comments(pull, "/orchestrate add an API"),
    () => world.maintainer.pushes(pull, { "better.txt": "better\n" }, { onto: before }),
  );
  expect((await world.github.files(pull)).filter((path) => path.endsWith(".txt"))).toEqual([
    "api.txt",
    "better.txt",
    "docs.txt",
  ]);
});

test("a branch that is refused for its base's new workflow merges that base, once", async () => {
  const world = await startWorld();
  const publishing = holdPublishing(world);
  const issue = await ask(world, ["docs"]);
  await world.maintainer.pushes("main", { ".github/workflows/ci.yml": "name: old\n" });
  await publishing.reached;
  const base = await world.maintainer.pushes("main", { ".github/workflows/ci.yml": "name: new\n" });
  publishing.release();
  await world.settle();

  const pull = issue.pull();
  expect((await world.github.commits(pull)).flatMap(({ parents }) => parents)).toContain(base);
  expect(world.github.conclusions(pull)).toEqual({ divisi: "success", "divisi / docs": "success" });
  expect(world.agent.calls("docs")).toHaveLength(1);
});

test("what the old tests showed stays on a task that is carried, and after a follow-up", async () => {
  const world = await startWorld({
    gates: { test: "sh tests/size.sh" },
    files: { "size.txt": "1\n", "tests/size.sh": "grep -q 1 size.txt\n" },
  });
  const pull = (await finished(world, ["docs"])).pull();
  world.planner.proposes([{ id: "grow", files: ["size.txt", "tests"] }]);
  world.agent.on("grow").writes({ "size.txt": "2\n", "tests/size.sh": "grep -q 2 size.txt\n" });
  await beforePublishing(
    world,
    () => world.maintainer.comments(pull, "/orchestrate make it larger"),
    () => world.maintainer.pushes(pull, { "theirs.txt": "theirs\n" }),
  );
  world.planner.proposes(["banner"]);
  await world.maintainer.comments(pull, "/orchestrate add a banner");
  await world.settle();

  const notice = /Needs attention.*Changed behaviour.*`tests\/size.sh`.*the gate `test` fails.*grep -q 2/s;
  expect(await world.github.file(pull, "banner.txt")).not.toBeNull();
  expect(pull.body).toMatch(notice);
  expect(pull.body).not.toMatch(/Changed assertion|Tests not checked/);
  expect(world.github.check(pull, "divisi / grow").summary).toMatch(notice);
});
