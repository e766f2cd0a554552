import { expect, test } from "vitest";
import { gatedRepository } from "../../support/gates.ts";
import { installedTool } from "../../support/tools.ts";
import { pathWith } from "./toolchains.ts";

const modules = installedTool("node-runners/node_modules");
const machine = { sandbox: "bubblewrap", path: pathWith("node-tools"), mounts: [modules] };
const setup = { run: `ln -s ${modules} node_modules`, detected: false };

async function gated(scripts: object, files: Record<string, string>, more = {}) {
  const manifest = { "package.json": JSON.stringify({ name: "calc", scripts, ...more }), ".gitignore": "node_modules" };
  const repository = await gatedRepository({ ...manifest, ...files }, { setup }, machine);
  const { result, list, printed } = (await repository.round()).verdict("test");
  const tests = list?.map(({ status, file, name }) => [status, file, name].filter(Boolean).join(" ")).sort();
  return { result, tests, printed };
}

const boom = 'throw new Error("boom")';
const globals = `it("fails", () => { ${boom} }); it("passes", () => {}); xit("waits", () => {});`;
const all = (file: string) => [`failed ${file}fails`, `passed ${file}passes`, `skipped ${file}waits`];
const tapeCases = `const test = require("tape");
test("fails", (t) => { t.fail("boom"); t.end(); });
test("passes", (t) => { t.ok(true, String(Math.random())); t.end(); });
test("waits", { skip: true }, () => {});`;

test.each<[string, object, Record<string, string>, string[]]>([
  [
    "AVA, in the middle and behind c8",
    { test: "echo first && c8 ava && echo last" },
    {
      "test.js": `const test = require("ava"); test("fails", () => { ${boom} }); test("passes", (t) => t.pass()); test.skip("waits", () => {});`,
    },
    all("test.js "),
  ],
  [
    "tap",
    { test: "tap run a.test.js --disable-coverage --allow-empty-coverage" },
    { "a.test.js": tapeCases.replace('require("tape")', 'require("tap").test') },
    ["failed a.test.js a.test.js", ...all("a.test.js ")],
  ],
  ["tape, in a post script", { test: "node -v", posttest: "tape t.js" }, { "t.js": tapeCases }, all("")],
  ["tape, from its own file", { test: "node test.js" }, { "test.js": tapeCases }, all("")],
  [
    "uvu",
    { test: "uvu test" },
    {
      "test/a.mjs": `import { test } from "uvu"; test("fails", () => { ${boom} }); test("passes", () => {}); test.run();`,
    },
    ["failed a.mjs > fails", "passed a.mjs > passes"],
  ],
  ["Jasmine", { test: "jasmine a.js" }, { "a.js": globals }, all("")],
  [
    "Mocha, which restarts itself behind nyc and run-s",
    { test: "nyc --reporter text run-s test:*", "test:unit": "mocha --bail --no-warnings" },
    { "test/a.js": globals },
    all("test/a.js "),
  ],
  [
    "Jest, when Yarn's script sets NODE_OPTIONS",
    { test: "yarn unit", unit: "cross-env NODE_OPTIONS=--no-warnings jest" },
    { "a.test.js": globals },
    all("a.test.js "),
  ],
])("%s gives each test's result", async (_, scripts, files, expected) => {
  const { result, tests, printed } = await gated(scripts, files);
  expect({ result, tests }, printed).toEqual({ result: "failed", tests: expected });
  expect(printed).toContain("boom");
  expect(printed).not.toMatch(/\[divisi\]|written to/);
});

test("two runners in a shell file both report, keep their pipes, and count no fixture", async () => {
  const { result, tests, printed } = await gated(
    { test: "sh check.sh" },
    {
      "check.sh": "set -e\nmocha -R json | node -e 'JSON.parse(fs.readFileSync(0))'\ntape t.js | grep '^# ok'\n",
      "test/a.js": `it("runs a fixture", () => require("assert").equal(require("child_process").spawnSync("mocha", ["fixture.js"]).status, 1)).timeout(0);`,
      "fixture.js": globals,
      "t.js": 'require("tape")("adds", (t) => t.end());',
    },
  );
  expect({ result, tests }, printed).toEqual({
    result: "passed",
    tests: ["passed adds", "passed test/a.js runs a fixture"],
  });
});

test("workspaces with different runners report through Turborepo", async () => {
  const member = (name: string, test: string) => ({
    [`p/${name}/package.json`]: JSON.stringify({ name, scripts: { test } }),
    [`p/${name}/test/a.js`]: 'const { it = global.it } = global.it ? {} : require("node:test"); it("adds", () => {});',
  });
  const { result, tests, printed } = await gated(
    { test: "TURBO_TELEMETRY_DISABLED=1 turbo run test --no-update-notifier" },
    { ...member("a", "mocha"), ...member("b", "node --test"), "turbo.json": '{"tasks": {"test": {}}}' },
    { workspaces: ["p/*"], packageManager: "npm@10.0.0" },
  );
  expect({ result, tests }, printed).toEqual({
    result: "passed",
    tests: ["passed p/a/test/a.js adds", "passed p/b/test/a.js adds"],
  });
});
