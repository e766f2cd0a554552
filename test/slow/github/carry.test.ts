import { expect, test } from "vitest";
import { finished, holdPublishing, noBroken } from "../../support/publishing.ts";
import { startWorld, type World } from "../../support/world.ts";

type Pull = ReturnType<World["pulls"]>[number];

/** A person pushes after the command's run has ended, and before it is published. */
async function overtake(world: World, pull: Pull, command: string, files: Record<string, string>, then = () => {}) {
  const publishing = holdPublishing(world);
  await world.maintainer.comments(pull, command);
  await publishing.reached;
  await world.maintainer.pushes(pull, files);
  then();
  publishing.release();
  await world.settle();
}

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
  await overtake(world, pull, "/orchestrate add an API", { "api.txt": "theirs\n" }, () => {
    world.agent.on("api").writes({ "api.txt": "BROKEN\n" });
  });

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
  await overtake(world, pull, "/orchestrate drop api", { "api.txt": "theirs\n" });

  expect(await world.github.file(pull, "api.txt")).toBe("theirs\n");
  expect(world.github.conclusions(pull)).toMatchObject({ divisi: "failure", "divisi / client": "failure" });
});
