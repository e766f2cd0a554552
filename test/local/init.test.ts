import { expect, test } from "vitest";
import { detectWorkingTree } from "../../src/local/init.ts";
import { localProject } from "../support/local.ts";

test("init shows the pin that a run would use, where a pin file and a workflow differ", async () => {
  const steps = [
    { uses: "actions/checkout@v4" },
    { uses: "actions/setup-node@v4", with: { "node-version": 20 } },
    { run: "npm test" },
  ];
  const files = {
    ".tool-versions": "nodejs 22.1.0\r\n",
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    ".github/workflows/ci.yml": JSON.stringify({
      on: "pull_request",
      jobs: { ci: { "runs-on": "ubuntu-latest", steps } },
    }),
  };

  const { toolchains } = await detectWorkingTree(localProject({ files, settings: null }).root);

  expect(toolchains).toEqual([{ tool: "node", version: "22.1.0", source: ".tool-versions" }]);
});
