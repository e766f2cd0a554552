import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseRepositorySettings } from "../../src/config/repository.ts";
import { detectWorkingTree, initRepository } from "../../src/local/init.ts";
import { localProject } from "../support/local.ts";

function repositoryWith(steps: object[], files: Record<string, string> = {}) {
  const job = { "runs-on": "ubuntu-latest", steps: [{ uses: "actions/checkout@v4" }, ...steps] };
  const common = {
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    ".github/workflows/ci.yml": JSON.stringify({ on: "pull_request", jobs: { job } }),
  };
  return localProject({ files: { ...common, ...files }, settings: null }).root;
}

test("init shows the pin that a run would use, where a pin file and a workflow differ", async () => {
  const steps = [{ uses: "actions/setup-node@v4", with: { "node-version": 20 } }, { run: "npm test" }];

  const { toolchains } = await detectWorkingTree(repositoryWith(steps, { ".tool-versions": "nodejs 22.1.0\r\n" }));

  expect(toolchains).toEqual([{ tool: "node", version: "22.1.0", source: ".tool-versions" }]);
});

test("the commented block of init's file gives the detected gates, even with a blank line in a script", async () => {
  const root = repositoryWith([{ run: "for n in 1 2; do\n\n  npm test\ndone" }]);

  const { file, detected } = await initRepository(root);

  const [block] = /^# setup:.*\n(#.*\n)+/m.exec(readFileSync(join(root, file), "utf8"));
  const { gates } = parseRepositorySettings(file, block.replace(/^# ?/gm, ""));
  expect(gates.map(({ run }) => run)).toEqual(detected.gates.map(({ run }) => run));
  expect(gates[0].run).toContain("do\n\n");
});
