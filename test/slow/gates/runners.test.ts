import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findAnnotations } from "../../../src/gates/reports/annotations.ts";
import { packageRoot } from "../../../src/util/package.ts";
import { gate, gatedRepository } from "../../support/gates.ts";
import { scratch } from "../../support/scratch.ts";
import { pathWith } from "./toolchains.ts";

type Files = Record<string, string>;

// Vitest, TypeScript and Biome are this project's own.
const modules = join(packageRoot, "node_modules");
const machine = (...toolchains: string[]) => ({
  sandbox: "bubblewrap",
  path: `${pathWith(...toolchains)}:${modules}/.bin`,
  mounts: [modules],
});
const manifest = (test: string, more = {}) =>
  JSON.stringify({ name: "calc", version: "1.0.0", scripts: { test }, ...more });
const cases =
  'it("fails", () => {\n  throw new Error("boom");\n});\nit("passes", () => {});\nit.skip("waits", () => {});\n';
const nodeCases = `const { it } = require("node:test"); ${cases}`;
const pyCases =
  'import unittest\n\nclass T(unittest.TestCase):\n    def test_fails(self):\n        raise ValueError("boom")\n\n    def test_passes(self):\n        """Says more."""\n\n    @unittest.skip("later")\n    def test_waits(self): ...\n';
const workspace = (test: string, content: string) => ({
  "packages/a/package.json": manifest(test, { name: "a" }),
  "packages/a/a.test.js": content,
  "packages/b/package.json": '{ "name": "b", "version": "1.0.0" }',
});
const root = (more = {}) => ({
  "package.json": JSON.stringify({ name: "root", private: true, workspaces: ["packages/*"], ...more }),
});

/** The files with the lock file that the tool itself makes for them. */
function locked(files: Files, lockFile: string, command: string, toolchain: string) {
  const cwd = scratch(files);
  execFileSync("sh", ["-c", command], { cwd, env: { PATH: pathWith(toolchain), HOME: scratch() }, stdio: "pipe" });
  return { ...files, [lockFile]: readFileSync(join(cwd, lockFile), "utf8") };
}

test.each<[string, string[], () => Files, string | null]>([
  [
    "Jest",
    ["node-tools"],
    () => ({ "package.json": manifest("jest", { jest: { bail: 1 } }), "a.test.js": cases }),
    "a.test.js:2",
  ],
  ["Vitest", [], () => ({ "package.json": manifest("vitest --globals"), "a.test.js": cases }), "a.test.js:2"],
  [
    "Mocha, through another script",
    ["node-tools"],
    () => ({ "package.json": '{"scripts": {"test": "npm run unit", "unit": "mocha --bail"}}', "test/a.js": cases }),
    "test/a.js:2",
  ],
  [
    "Jest in npm workspaces",
    ["node-tools"],
    () =>
      locked({ ...root(), ...workspace("jest", cases) }, "package-lock.json", "npm install --offline", "node-tools"),
    "packages/a/a.test.js:2",
  ],
  [
    "Jest in pnpm workspaces",
    ["node-tools"],
    () =>
      locked(
        { ...root(), "pnpm-workspace.yaml": "packages: [packages/*]", ...workspace("jest", cases) },
        "pnpm-lock.yaml",
        "pnpm install --offline",
        "node-tools",
      ),
    "packages/a/a.test.js:2",
  ],
  [
    "Jest under Yarn 1",
    ["node-tools"],
    () => ({ "package.json": manifest("jest"), "yarn.lock": "", "a.test.js": cases }),
    "a.test.js:2",
  ],
  [
    "Node in Yarn 4 workspaces",
    ["yarn-berry"],
    () => locked({ ...root(), ...workspace("node --test", nodeCases) }, "yarn.lock", "yarn install", "yarn-berry"),
    "packages/a/a.test.js:2",
  ],
  [
    "Bun's runner",
    ["bun"],
    () => ({ "package.json": manifest("bun test"), "bunfig.toml": "", "a.test.js": cases }),
    "a.test.js:1",
  ],
  [
    "Bun's workspaces",
    ["bun"],
    () => locked({ ...root(), ...workspace("bun test", cases) }, "bun.lock", "bun install", "bun"),
    "packages/a/a.test.js:1",
  ],
  [
    "Node, in a folder",
    [],
    () => ({ "web/package.json": manifest("node --test --test-reporter=dot"), "web/a.test.js": nodeCases }),
    "web/a.test.js:2",
  ],
  ["unittest", ["python"], () => ({ "tests/test_a.py": pyCases }), "tests/test_a.py:5"],
  [
    "pytest with pip",
    ["python"],
    () => ({ "requirements.txt": "pytest\n", "pytest.ini": "[pytest]\naddopts = -x\n", "tests/test_a.py": pyCases }),
    "tests/test_a.py:5",
  ],
  [
    "unittest with uv",
    ["python"],
    () =>
      locked(
        {
          "pyproject.toml": '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.9"\n',
          "tests/test_a.py": pyCases,
        },
        "uv.lock",
        "uv lock --offline",
        "python",
      ),
    "tests/test_a.py:5",
  ],
  [
    "Go",
    ["go"],
    () => ({
      "go.mod": "module example.com/m\n\ngo 1.22\n",
      "a/a_test.go":
        'package a\nimport "testing"\nfunc TestFails(t *testing.T) { t.Fatal("boom") }\nfunc TestPasses(t *testing.T) {}\nfunc TestWaits(t *testing.T) { t.Skip() }\n',
    }),
    "a/a_test.go:3",
  ],
  [
    "Cargo",
    ["rust"],
    () => ({
      "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n',
      "src/lib.rs": '#[test]\nfn fails() { panic!("boom") }\n',
      "tests/b.rs": "#[test]\nfn passes() {}\n#[test]\n#[ignore]\nfn waits() {}\n",
    }),
    "src/lib.rs:2",
  ],
])("%s is detected, and gives a whole report and readable output", async (_, toolchains, filesOf, place) => {
  const files = filesOf();
  const repository = await gatedRepository(files, {}, machine(...toolchains));
  const { result, tests, printed, blob } = (await repository.round()).verdict("test");
  expect({ result, tests }, printed).toMatchObject({ result: "failed", tests: { passed: 1, failed: 1, skipped: 1 } });
  expect(printed).toContain("boom");
  expect(printed).not.toMatch(/^[{<]/m);
  const annotations = findAnnotations({ output: printed, tests: blob, paths: Object.keys(files) });
  expect(annotations.map(({ path, line }) => `${path}:${line}`)).toEqual(place ? [place] : []);
});

test("a Python project can gain its first dependency", async () => {
  const folder = scratch({
    "two/__init__.py": "TWO = 2\n",
    "two/py.typed": "",
    "two-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: two\nVersion: 1\n",
    "two-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "two-1.dist-info/RECORD": "",
  });
  const env = { PATH: pathWith("python") };
  execFileSync("python3", ["-m", "zipfile", "-c", "wheel", "two", "two-1.dist-info"], { cwd: folder, env });
  const files = { "scripts/typecheck.sh": "mypy .\n", "test_a.py": "def test_a(): ...\n" };
  const repository = await gatedRepository(files, {}, machine("python"));

  const { round } = await repository.change({
    "vendor/two-1-py3-none-any.whl": readFileSync(join(folder, "wheel")),
    "requirements.txt": "vendor/two-1-py3-none-any.whl\n",
    "test_b.py": "import two\n\ndef test_b(): assert two.TWO == 2\n",
  });
  expect(round.results, repository.text(round.verdicts[0]?.output)).toEqual({ types: "passed", test: "passed" });
});

test("Make and pre-commit are detected, and a hook's rewrite is shown", async () => {
  const hook = "{ id: tidy, name: tidy, language: system, entry: sed -i s/untidy/tidy/, files: txt$ }";
  const files = {
    ".pre-commit-config.yaml": `repos: [{ repo: local, hooks: [${hook}] }]`,
    Makefile: "test:\n\ttest -s a.txt\n",
    "a.txt": "tidy\n",
  };
  const repository = await gatedRepository(files, {}, machine("python"));
  expect((await repository.round()).results).toEqual({ test: "passed", "pre-commit": "passed" });
  const { round } = await repository.change({ "a.txt": "untidy\n" });
  expect(round.verdict("pre-commit")).toMatchObject({
    result: "failed",
    printed: expect.stringContaining("-untidy\n+tidy"),
  });
});

test.each<[string, string[], Files, string]>([
  ["tsc", [], { "tsconfig.json": "{}", "src/a.ts": '\nconst a: number = "";\n' }, "src/a.ts:2 tsc TS2322"],
  ["tsc --pretty", [], { "tsconfig.json": "{}", "src/a.ts": '\nconst a: number = "";\n' }, "src/a.ts:2 tsc TS2322"],
  [
    "eslint",
    ["node-tools"],
    { "eslint.config.js": 'module.exports = [{ rules: { "no-debugger": 2 } }];', "src/a.js": "\ndebugger;\n" },
    "src/a.js:2 ESLint no-debugger",
  ],
  ["biome lint", [], { "src/a.js": "\ndebugger;\n" }, "src/a.js:2 Biome lint/suspicious/noDebugger"],
  ["ruff check", ["python"], { "src/a.py": "\nprint(a)\n" }, "src/a.py:2 Ruff F821"],
  ["ruff check --output-format concise", ["python"], { "src/a.py": "\nprint(a)\n" }, "src/a.py:2 Ruff F821"],
  ["mypy .", ["python"], { "src/a.py": '\na: int = ""\n' }, "src/a.py:2 mypy assignment"],
  [
    "go vet ./...",
    ["go"],
    { "go.mod": "module m\ngo 1.22\n", "src/a.go": "package a\nfunc F(a int) { a = a }\n" },
    "src/a.go:2 Go",
  ],
  [
    "cargo check",
    ["rust"],
    { "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n', "src/lib.rs": '\npub const A: i32 = "";\n' },
    "src/lib.rs:2 rustc E0308",
  ],
])("what `%s` reports is put on its line", async (run, toolchains, files, expected) => {
  const repository = await gatedRepository(files, { gates: [gate("lint", `${run}; true`)] }, machine(...toolchains));
  const { printed } = (await repository.round()).verdict("lint");
  const annotations = findAnnotations({ output: printed, tests: null, paths: Object.keys(files) });
  expect(
    annotations.map(({ path, line, title }) => `${path}:${line} ${title}`),
    printed,
  ).toEqual([expected]);
  expect(annotations[0].message).toMatch(/\w+ \S+/);
});

const failsOnce = 'let tries = 0;\nconst once = () => { if (tries++ === 0) throw new Error("unlucky"); };\n';

test.each<[string, Files]>([
  ["jest", { "a.test.js": `jest.retryTimes(1);\n${failsOnce}it("wavers", once); it("holds", () => {});` }],
  ["vitest run --globals --retry=1", { "a.test.js": `${failsOnce}it("wavers", once); it("holds", () => {});` }],
  ["mocha --retries 1", { "test/a.js": `${failsOnce}it("wavers", once); it("holds", () => {});` }],
])("a test that `%s` tries again is flaky", async (script, files) => {
  const all = { ...files, "package.json": manifest(script) };
  const repository = await gatedRepository(all, { setup: null }, machine("node-tools"));
  const { result, flaky, list, printed } = (await repository.round()).verdict("test");
  const outcomes = list?.map(({ name, status, flaky }) => `${flaky ? "flaky" : status} ${name}`);
  expect([result, flaky, outcomes], printed).toEqual(["passed", true, ["flaky wavers", "passed holds"]]);
});
