import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { Faults } from "../../testkit/github/faults.ts";
import type { GitHubStandIn } from "../../testkit/github/stand-in.ts";
import { startHttpServer } from "../support/http-server.ts";
import { name, standInWithClient } from "./support.ts";

/** Receives the webhooks whose signature is right. */
async function receiver(github: GitHubStandIn) {
  const received: { guid: unknown; title: string }[] = [];
  const server = await startHttpServer((response, { headers, body }) => {
    const signature = `sha256=${createHmac("sha256", github.app.webhookSecret).update(body).digest("hex")}`;
    if (headers["x-hub-signature-256"] === signature) {
      received.push({ guid: headers["x-github-delivery"], title: JSON.parse(body).issue.title });
    }
    response.end();
  });
  github.deliverTo(server.url);
  return received;
}

test("webhooks are repeated, reordered and lost, and a lost one can be redelivered by its long id", async () => {
  const { github, maintainer, app } = await standInWithClient();
  const received = await receiver(github);
  for (const kind of ["lost", "repeated", "late"] as const) github.faults.webhook({ on: "issues.opened", kind });
  for (const title of ["lost", "repeated", "late", "prompt"]) await maintainer.opensIssue(title);
  await github.webhooks.drain();
  expect(received.map(({ title }) => title)).toEqual(["repeated", "repeated", "prompt", "late"]);

  const deliveries = await app.paginate(app.apps.listWebhookDeliveries, { per_page: 2 });
  expect(deliveries.map(({ status_code }) => status_code)).toEqual([200, 200, 200, 200, 0]);
  const { id: delivery_id, guid } = deliveries[4];
  expect(delivery_id).toBeGreaterThan(Number.MAX_SAFE_INTEGER);
  await app.apps.redeliverWebhookDelivery({ delivery_id });
  await github.webhooks.drain();
  expect(received.at(-1)).toEqual({ guid, title: "lost" });
});

test("a write fails before or after it took effect", async () => {
  const { github, maintainer, api } = await standInWithClient();
  const issue = await maintainer.opensIssue("Greet");
  for (const kind of ["error-before", "error-after", "reset-before", "reset-after"] as const) {
    github.faults.request({ on: /^POST .*comments$/, kind });
    await expect(api.issues.createComment({ ...name, issue_number: 1, body: kind })).rejects.toThrow();
  }
  expect(issue.comments.map(({ body }) => body)).toEqual(["error-after", "reset-after"]);
});

test("a push can take effect though git reports a failure", async () => {
  const { github, repository, clone } = await standInWithClient();
  const { git, commit } = await clone();
  const sha = await commit({ "a.txt": "" });
  github.faults.request({ on: "git push", kind: "error-after" });

  await expect(git("push", "origin", "HEAD:topic")).rejects.toThrow("502");
  expect(repository.sha("topic")).toBe(sha);
});

test.each([
  ["primary-limit", 403, { "x-ratelimit-remaining": "0" }],
  ["secondary-limit", 429, { "retry-after": expect.stringMatching(/^\d+$/) }],
] as const)("a %s refuses every call while it lasts", async (kind, status, headers) => {
  const { github, api } = await standInWithClient();
  github.faults.request({ on: "GET /repos/{owner}/{repo}", kind, status, seconds: 600 });

  await expect(api.repos.get(name)).rejects.toMatchObject({ status, response: { headers } });
  await expect(api.pulls.list(name)).rejects.toMatchObject({ status });
  expect(github.requests.at(-1)?.fault).toBe("during-limit");
});

test("a held request takes effect only once it is released", async () => {
  const { github, maintainer, api } = await standInWithClient();
  const issue = await maintainer.opensIssue("Greet");
  const hold = github.faults.hold(/^POST .*comments$/);
  const writing = api.issues.createComment({ ...name, issue_number: 1, body: "Held" });
  await hold.reached;
  await maintainer.comments(issue, "Meanwhile");
  hold.release();
  await writing;
  expect(issue.comments.map(({ body }) => body)).toEqual(["Meanwhile", "Held"]);
});

test("random faults follow their seed", () => {
  const series = (seed: number) => {
    const faults = new Faults();
    faults.random({ seed, rate: 0.5 });
    return Array.from({ length: 40 }, () => faults.forWebhook("issues.opened"));
  };
  expect(series(1)).toEqual(series(1));
  expect(series(1)).not.toEqual(series(2));
  expect(new Set(series(1))).toEqual(new Set([undefined, "lost", "repeated", "late"]));
});
