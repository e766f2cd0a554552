import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { finished } from "../../support/publishing.ts";
import { waitFor } from "../../support/waiting.ts";
import { startWorld, type World } from "../../support/world.ts";
import { commandsRun } from "./support.ts";

/** Something for an agent to wait for. */
function signal({ folder }: World) {
  const path = join(folder, "go");
  return { shell: waitFor(path), give: () => writeFileSync(path, "") };
}

test("an instruction that needs a protected path goes to a follow-up, which asks for approval", async () => {
  await using world = await startWorld();
  const { maintainer, agent } = world;
  const go = signal(world);
  agent.proposes(["first"], { criteria: ["It greets"] });
  agent.on("first").does({ files: { "first.txt": "1" }, shell: go.shell });
  agent.reviews({ criteria: [{ met: true }, { met: false, evidence: "No owners." }] });
  agent.on("review-1").reports("blocked", "That file is not mine.");
  const issue = await maintainer.opensIssue("Greet");
  await maintainer.labels(issue);
  await world.until(() => agent.calls("first").length > 0);
  await maintainer.comments(issue, "/orchestrate Name the owners too");
  await world.settle({ ignoring: ["agents"] });
  agent.proposes([{ id: "owners", title: "Owners", files: [".github/CODEOWNERS"] }]);
  go.give();
  await world.settle();
  expect(issue.lastBotComment()).toMatch(/needs approval[\s\S]*protected paths/);
  expect(issue.pull().draft).toBe(true);

  agent.on("owners").writes({ ".github/CODEOWNERS": "* @maintainer\n" });
  agent.reviews({ criteria: [{ met: true }, { met: true }] });
  await maintainer.comments(issue, "/orchestrate approve");
  await world.settle();
  expect(issue.pull().draft).toBe(false);
  expect(await commandsRun(world)).toEqual(["run", "run"]);
});

test("a run that fails starts no follow-up, takes ten instructions, and leaves them to `retry`", async () => {
  await using world = await startWorld({ settings: { attempts: 1 } });
  const { maintainer, agent } = world;
  const go = signal(world);
  agent.proposes(["first"]);
  agent.on("first").does({ shell: go.shell, exit: 1 });
  const issue = await maintainer.opensIssue("Greet");
  await maintainer.labels(issue);
  await world.until(() => agent.calls("first").length > 0);
  for (let n = 1; n <= 11; n += 1) await maintainer.comments(issue, `/orchestrate Mind point ${n}.`);
  await world.settle({ ignoring: ["agents"] });
  expect(issue.lastBotComment()).toMatch(/at most 10 instructions.*no other was started/);
  go.give();
  await world.settle();
  expect(issue.lastBotComment()).toContain("Your instructions are still open");
  expect(await commandsRun(world)).toEqual(["run"]);

  agent.on("first").writes({ "first.txt": "1" });
  await maintainer.comments(issue, "/orchestrate retry");
  await world.settle();
  expect(agent.calls("first")[1]?.prompt.match(/Mind point \d+/g)).toHaveLength(10);
  expect(issue.pull().draft).toBe(true);
});

test("on a pull request, work that was cancelled twice is taken up with what its agent said was missing", async () => {
  await using world = await startWorld();
  const { maintainer, agent, github } = world;
  const pull = (await finished(world, ["opening"])).pull();
  agent.proposes(["half", { id: "slow", title: "Slow", files: ["slow.txt"], needs: ["half"] }]);
  agent.on("half").reports("partial", "The other half is missing.", { "half.txt": "1" });
  agent.on("slow").does({ hang: true });
  for (const [index, command] of ["/orchestrate Add more", "/orchestrate retry"].entries()) {
    await maintainer.comments(pull, command);
    await world.until(() => agent.calls("slow").length > index);
    await maintainer.comments(pull, "/orchestrate cancel");
    await world.settle();
  }

  await maintainer.pushes(pull.head.branch, { "mine.txt": "Mine" });
  agent.on("slow").writes({ "slow.txt": "1" });
  await maintainer.comments(pull, "/orchestrate retry");
  await world.settle();
  expect(await github.files(pull)).toEqual(expect.arrayContaining(["half.txt", "mine.txt", "slow.txt"]));
  expect(agent.calls("half")).toHaveLength(1);
  expect(pull).toMatchObject({ draft: true, body: expect.stringContaining("The other half is missing") });
});
