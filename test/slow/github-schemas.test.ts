import { expect, test } from "vitest";
import { name, standInWithClient } from "../demo/support.ts";
import { installedTool } from "../support/tools.ts";
import { schemaViolations } from "../support/world/schemas.ts";

test("GitHub's schemas are installed, and catch a wrong request, reply, query and webhook", async () => {
  installedTool("github-schemas/.installed");
  const { github, maintainer, api } = await standInWithClient();
  await maintainer.opensIssue("Greet");
  await api.issues.get({ ...name, issue_number: 1 });
  expect(await schemaViolations(github)).toEqual([]);

  Object.assign(github.requests.at(-1)?.reply ?? {}, { number: "1" });
  Object.assign(github.webhooks.deliveries[0]?.payload ?? {}, { sender: undefined });
  await api.pulls.list({ ...name, branch: "main" });
  await expect(api.issues.createComment({ ...name, issue_number: 1, body: 1 })).rejects.toThrow();
  await expect(api.graphql("{ nonsense }")).rejects.toThrow();

  expect(await schemaViolations(github)).toEqual([
    expect.stringContaining("reply: data/number must be integer"),
    expect.stringContaining("no parameter branch"),
    expect.stringContaining("request: data/body must be string"),
    expect.stringContaining("issues-opened webhook: data must have required property 'sender'"),
    expect.stringContaining('Cannot query field "nonsense"'),
  ]);
  github.requests.length = 0;
  github.webhooks.deliveries.length = 0;
});
