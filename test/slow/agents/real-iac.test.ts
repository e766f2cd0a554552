import { dirname } from "node:path";
import { expect, test } from "vitest";
import { openHarness } from "../../../src/conformance/harness.ts";
import { startHttpServer } from "../../support/http-server.ts";
import { loopbackOnly } from "../../support/real-agents.ts";
import { installedTool } from "../../support/tools.ts";
import { startWorld } from "../../support/world.ts";

// Built in, so that no provider is downloaded.
const resource = 'resource "terraform_data" "greeting" {\n  input = "hello"\n}\n';

const tofu = "drivers-conda/bin/tofu";
const both = [tofu, "terraform/bin/terraform"];

function withTool(tool: string, baseUrl?: string) {
  return { ...loopbackOnly, agents: { iac: { command: installedTool(tool), apply: true, baseUrl } } };
}

/** The `http` backend. */
async function startBackend() {
  const states: string[] = [];
  const { url } = await startHttpServer((response, { method, body }) => {
    if (method === "POST") states.push(body);
    response.writeHead(states.length === 0 ? 404 : 200).end(method === "GET" ? states.at(-1) : "");
  });
  const files = { "infra/main.tf": `terraform {\n  backend "http" {\n    address = "${url}"\n  }\n}\n${resource}` };
  return { url, states, files };
}

test("OpenTofu plans for an issue, and applies that plan once, on approval", async () => {
  const { url, states, files } = await startBackend();
  await using world = await startWorld({ server: withTool(tofu, url), files });
  const plan = { tasks: [{ id: "infra", title: "Plan the greeting", files: ["infra"], agent: "iac" }] };

  const issue = await world.maintainer.opensIssue("Greet", {
    body: `\`\`\`divisi-plan\n${JSON.stringify(plan)}\n\`\`\``,
  });
  await world.maintainer.labels(issue, "orchestrate");
  await world.settle();
  expect(JSON.stringify(issue.botComments())).toContain("terraform_data.greeting will be created");
  expect(states).toEqual([]);

  await world.maintainer.comments(issue, "/orchestrate approve infra");
  await world.settle();
  expect(JSON.parse(states.at(-1) ?? "{}").resources).toMatchObject([{ name: "greeting" }]);

  const writes = states.length;
  await world.maintainer.comments(issue, "/orchestrate approve infra");
  await world.settle();
  expect(states).toHaveLength(writes);
});

test.each(both)("%s: once applied, there is nothing to approve, and the old plan is stale", async (tool) => {
  const { url, files } = await startBackend();
  await using harness = await openHarness({ settings: withTool(tool, url), env: { PATH: "/usr/bin:/bin" }, files });

  const planned = await harness.run("iac");
  expect(planned.changed).toEqual({});
  expect(planned.result.answer, planned.result.transcript).toMatch(/Plan: 1 to add, 0 to change, 0 to destroy\.$/);
  const apply = planned.result.outcome?.artifact ?? undefined;

  expect((await harness.run("iac", { apply })).result.answer).toContain("Apply complete");
  expect((await harness.run("iac")).result.outcome).toEqual({ artifact: null });
  expect((await harness.run("iac", { apply })).result.failure?.reason).toContain("stale");
});

test.each(both)("%s: nothing is applied when the state would be lost, and a broken file fails", async (tool) => {
  const files = { "good/main.tf": resource, "broken/main.tf": "resource {" };
  await using harness = await openHarness({ settings: withTool(tool), env: { PATH: "/usr/bin:/bin" }, files });
  const owning = (folder: string) => ({ id: "infra", title: "Plan", files: [folder], number: 1 });

  const apply = (await harness.run("iac", { task: owning("good") })).result.outcome?.artifact ?? undefined;
  const applied = await harness.run("iac", { task: owning("good"), apply });
  expect(applied.result.failure?.reason).toContain("Use a remote backend");

  const { result } = await harness.run("iac", { task: owning("broken") });
  expect(result.failure).toEqual({ kind: "work", reason: expect.stringContaining("main.tf") });
  expect(result.outcome).toBeUndefined();
  expect((await harness.run("iac")).result.failure?.reason).toContain("Give each a task of its own");
});

/** As much of S3 as Pulumi uses, with a stack that holds one resource. */
async function startBucket() {
  const stack = ".pulumi/stacks/site/production.json";
  const resources = [{ urn: "urn:pulumi:production::site::site:index:Greeting::old", type: "site:index:Greeting" }];
  const checkpoint = { stack: "organization/site/production", latest: { manifest: {}, resources } };
  const objects = new Map([
    [".pulumi/meta.yaml", "version: 1"],
    [stack, JSON.stringify({ version: 3, checkpoint })],
  ]);
  const { url } = await startHttpServer((response, { method, url, body, headers }) => {
    const key = /^\/state\/([^?]+)/.exec(url)?.[1];
    if (key === undefined) return response.end("<ListBucketResult/>");
    if (headers["x-amz-copy-source"]) return response.end("<CopyObjectResult/>");
    if (method === "PUT") objects.set(key, body);
    if (method === "PUT" || method === "DELETE") return response.end();
    if (objects.has(key)) return response.end(objects.get(key));
    return response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
  });
  return { url, state: () => objects.get(stack) };
}

test("Pulumi previews, and applies the plan that it saved", async () => {
  const { url, state } = await startBucket();
  const pulumi = installedTool("pulumi/bin/pulumi");
  const env = {
    AWS_ACCESS_KEY_ID: "dummy-name-of-the-key",
    AWS_SECRET_ACCESS_KEY: "dummy-key-of-the-operator",
    AWS_EC2_METADATA_DISABLED: "true",
    PULUMI_CONFIG_PASSPHRASE: "dummy-passphrase",
    PYTHONPATH: ".",
  };
  const iac = {
    command: pulumi,
    apply: true,
    baseUrl: url,
    passEnv: Object.keys(env),
    options: { stack: "production" },
  };
  await using harness = await openHarness({
    settings: { ...loopbackOnly, agents: { iac } },
    env: { PATH: `${dirname(pulumi)}:/usr/bin:/bin`, ...env },
    files: {
      "infra/Pulumi.yaml": `{ name: site, runtime: python, backend: { url: "s3://state?endpoint=${url}&s3ForcePathStyle=true&region=local" } }`,
      "infra/__main__.py": "",
      // In place of its Python library. The program declares nothing, so the plan is to delete.
      "infra/pulumi.py": "import os; os._exit(0)",
    },
  });

  const { result, changed } = await harness.run("iac");
  expect(result.answer, result.transcript).toMatch(/- 1 to delete$/);
  expect(changed).toEqual({});
  expect(state()).toContain("Greeting::old");

  const applied = await harness.run("iac", { apply: result.outcome?.artifact ?? undefined });
  expect(applied.result.answer, applied.result.transcript).toContain("1 deleted");
  expect(state()).not.toContain("Greeting::old");
});
