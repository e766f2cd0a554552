import { expect, test } from "vitest";
import { startWorld } from "../support/world.ts";

test("the world settles while a run awaits approval, and again across a restart and a failed push", async () => {
  await using world = await startWorld({ settings: { approval: "always" } });
  world.planner.proposes(["docs"]);
  const issue = await world.maintainer.opensIssue("Write the docs", { labels: ["orchestrate"] });
  await world.settle();
  expect(issue.statusComment()).toContain("approv");
  expect(issue.runBranches()).toEqual([]);

  await world.restart();
  world.faults.request({ on: "git push", kind: "error-before" });
  await world.maintainer.comments(issue, "/orchestrate approve");
  await world.settle();
  expect(await world.github.file(issue.runBranch, "docs.txt")).toBe("docs\n");
  expect(world.github.conclusions(issue.pull())).toEqual({ divisi: "success", "divisi / docs": "success" });
});
