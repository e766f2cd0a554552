import { createHmac, randomUUID } from "node:crypto";
import { request } from "node:http";
import { expect, test, vi } from "vitest";
import { startWorld, type World } from "../support/world.ts";

function post(world: World, event: string, payload: object, { secret = world.env.WEBHOOK_SECRET } = {}) {
  const body = JSON.stringify(payload);
  return fetch(`${world.url}/api/github/webhooks`, {
    method: "POST",
    body,
    headers: {
      "content-type": "application/json",
      "x-github-event": event,
      "x-github-delivery": randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    },
  });
}

test("a label starts one run, despite duplicate webhooks, overlapping commands and API errors", async () => {
  await using world = await startWorld({ settings: { label: "Automate" } });
  const { maintainer, faults } = world;
  world.planner.proposes(["docs"]);
  const issue = await maintainer.opensIssue("Write the docs", { labels: ["bug", "orchestrate"] });
  await world.settle();
  expect(issue.botComments()).toEqual([]);

  const opening = faults.hold("POST /repos/{owner}/{repo}/pulls");
  faults.webhook({ on: "issues.labeled", kind: "repeated" });
  faults.request({ on: /collaborators/, kind: "error-before", times: 3 });
  await maintainer.labels(issue, "automate");
  await opening.reached;
  const overlapping = await maintainer.comments(issue, "/orchestrate");
  await world.until(() => issue.lastBotComment()?.includes("is in progress, so no other was started"));
  opening.release();
  await world.settle();

  // A comment is known by its id, whatever delivery it comes in.
  const delivered = world.standIn.webhooks.deliveries.find(({ payload }) =>
    JSON.stringify(payload).includes(`issuecomment-${overlapping.id}`),
  );
  expect((await post(world, "issue_comment", delivered?.payload ?? {})).status).toBe(200);
  await world.settle();

  expect(await world.store.runs.list()).toHaveLength(1);
  expect(world.agent.calls().map(({ task }) => task)).toEqual(["(plan)", "docs"]);
  expect(issue.runBranch).toMatch(/^divisi\/issue-1-\d{8}-\d{6}-[0-9a-f]{6}$/);
  expect(issue.reactions.map(({ content }) => content)).toEqual(["eyes"]);
  expect(issue.botComments()).toHaveLength(3);
  expect(world.github.conclusions(issue.pull())).toEqual({ divisi: "success", "divisi / docs": "success" });
});

test("nobody without write access, and no forged or foreign webhook, starts a run", async () => {
  await using world = await startWorld({ server: { allow: ["acme/widgets"] } });
  const { maintainer, triager, reader, outsider, bot } = world;
  const elsewhere = await world.addRepository({ repository: { name: "unlisted" } });
  const stored = vi.spyOn(world.store, "transaction");

  const issue = await maintainer.opensIssue("Greet new users");
  await maintainer.comments(issue, "I wonder what `/orchestrate` would make of it.");
  await bot.becomes("write").comments(issue, "/orchestrate");
  await bot.labels(issue);
  const unlisted = await elsewhere.maintainer.opensIssue("Not served", { labels: ["orchestrate"] });
  const edited = await maintainer.comments(issue, "Soon.");
  await maintainer.editsComment(issue, edited, "/orchestrate");
  expect(stored).not.toHaveBeenCalled();

  await maintainer.comments(issue, "> /orchestrate\n\n```\n/orchestrate\n```\n<!--\n/orchestrate\n-->");
  await triager.unlabels(issue);
  await triager.labels(issue);
  await reader.comments(issue, "/orchestrate");
  await reader.comments(issue, "/orchestrate please");
  await outsider.comments(issue, "/orchestrate");
  const genuine = world.standIn.webhooks.deliveries.at(-1)?.payload;
  const forged = JSON.parse(JSON.stringify(genuine).replaceAll("outsider", "maintainer"));
  for (const secret of ["development", "guess"]) {
    expect((await post(world, "issue_comment", forged, { secret })).status).toBe(400);
  }
  await world.settle();

  expect(await world.store.runs.list()).toEqual([]);
  expect(unlisted.botComments()).toEqual([]);
  expect(issue.botComments().map((body) => body.split("\n")[1])).toEqual(
    ["triager", "reader", "outsider"].map(
      (login) => `Only people with write access can start or steer a run, and \`${login}\` does not have it.`,
    ),
  );

  const oversize = await new Promise((resolve) => {
    const headers = { "content-length": 26 * 1024 * 1024 };
    request(`${world.url}/api/github/webhooks`, { method: "POST", headers }, (reply) => resolve(reply.statusCode))
      .on("error", resolve)
      .flushHeaders();
  });
  expect(oversize).toBe(413);
});

test("a webhook that was lost, or could not be stored, is redelivered after a restart", async () => {
  await using world = await startWorld();
  const { maintainer, standIn } = world;
  const [first, second] = [await maintainer.opensIssue("One"), await maintainer.opensIssue("Two")];
  vi.spyOn(world.store, "transaction").mockRejectedValueOnce(new Error("The disk is full."));
  await maintainer.comments(first, "/orchestrate status");
  expect(standIn.webhooks.deliveries.at(-1)?.status).toBe(500);

  await world.stop();
  await maintainer.comments(second, "/orchestrate status");
  await maintainer.comments(second, "No command.");
  // A new port is known to GitHub only once the server is up.
  const sweep = world.faults.hold("GET /app/hook/deliveries");
  await world.start();
  sweep.release();
  const redeliveries = () => standIn.webhooks.deliveries.filter(({ redelivery }) => redelivery);
  await world.until(() => redeliveries().length === 3);
  await world.settle();
  await world.restart();
  await world.settle();

  expect(redeliveries().map(({ status }) => status)).toEqual([200, 200, 200]);
  for (const issue of [first, second]) expect(issue.botComments()).toEqual([expect.stringContaining("no run here")]);
});

test.each([
  [{ WEBHOOK_SECRET: "" }, "WEBHOOK_SECRET is not set"],
  [{ APP_ID: "" }, "APP_ID is not set"],
  [{ PRIVATE_KEY: "" }, "Neither PRIVATE_KEY nor PRIVATE_KEY_PATH"],
])("the server refuses to start with %o", async (env, message) => {
  await expect(startWorld({ env })).rejects.toThrow(message);
});
