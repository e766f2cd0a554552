import type { LoggedRequest } from "../../testkit/github/model.ts";
import type { World } from "./world.ts";

/** A gate that fails when any text file says BROKEN. */
export const noBroken = { test: "! grep -n BROKEN *.txt" };

/** A maintainer labels an issue, for which the planner proposes these tasks. */
export async function ask(world: World, tasks: (string | object)[], title = "Greet new users") {
  world.planner.proposes(tasks);
  const issue = await world.maintainer.opensIssue(title);
  await world.maintainer.labels(issue);
  return issue;
}

/** The same, waiting until Divisi has finished. */
export async function finished(world: World, tasks: (string | object)[], title?: string) {
  const issue = await ask(world, tasks, title);
  await world.settle();
  return issue;
}

/** Holds a sealed run just before it looks at its branch and pushes. */
export function holdPublishing(world: World) {
  return world.faults.hold(
    ({ route, body }: LoggedRequest) =>
      route.endsWith("/access_tokens") && JSON.stringify(body ?? "").includes("write"),
  );
}

/** The kind of each of Divisi's comments, oldest first. */
export function commentKinds(issue: { botComments(): string[] }) {
  return issue.botComments().map((body) => /^<!-- divisi:([a-z]+)/.exec(body)?.[1]);
}
