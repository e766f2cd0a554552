import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseRepositorySettings } from "../../src/config/repository.ts";
import { detectGates, setupFor } from "../../src/gates/detect/detect.ts";
import { detectors } from "../../src/gates/detect/ecosystems/index.ts";
import { localProject } from "../support/local.ts";

const fakeTree = (files: Record<string, string>) => ({
  paths: async () => Object.keys(files),
  read: async (path: string) => (path in files ? Buffer.from(files[path]) : null),
});
const detect = (files: Record<string, string>) => detectGates(fakeTree(files));
const inVenv = 'PATH="$PWD/.venv/bin:$PATH"';
const npm = (scripts: object, more = {}, path = "package.json") => ({ [path]: JSON.stringify({ scripts, ...more }) });
const jest = npm({ test: "jest" });
const pytest = { "tests/test_a.py": "def test_a(): ...\n" };
const install = "npm install --no-package-lock --no-audit --no-fund";

test.each<[string, Record<string, string>, string | undefined, Record<string, string>]>([
  ["nothing", { "README.md": "" }, undefined, {}],
  ["npm's placeholder", npm({ test: 'echo "Error: no test specified" && exit 1' }), undefined, {}],
  ["a broken manifest", { "package.json": "{" }, undefined, {}],
  [
    "npm",
    { ...npm({ test: "jest", lint: "x", typecheck: "y" }), "package-lock.json": "" },
    "npm ci --no-audit --no-fund",
    { lint: "npm run lint", types: "npm run typecheck", test: "npm test" },
  ],
  [
    "no check in tools that no script runs",
    { ...npm({}, { devDependencies: { typescript: "5", eslint: "9" } }), "tsconfig.json": "", "eslint.config.js": "" },
    undefined,
    {},
  ],
  [
    "npm workspaces",
    { ...npm({}, { workspaces: ["p/*"] }), ...npm({ test: "jest" }, {}, "p/a/package.json") },
    install,
    { test: "npm test --workspaces --if-present" },
  ],
  ["pnpm", { ...jest, "pnpm-lock.yaml": "" }, "pnpm install --frozen-lockfile", { test: "pnpm run test" }],
  ["Yarn 1", { ...jest, "yarn.lock": "" }, "yarn install --frozen-lockfile", { test: "yarn test" }],
  ["Yarn 4", { ...jest, "yarn.lock": "\n__metadata:" }, "yarn install --immutable", { test: "yarn test" }],
  ["Bun", { ...npm({}), "bun.lock": "", "a.test.ts": "" }, "bun install --frozen-lockfile", { test: "bun test" }],
  [
    "tests and no manifest",
    { ...pytest, "src/a.py": "" },
    "python3 --version",
    { test: `${inVenv} PYTHONPATH=src python3 -m pytest` },
  ],
  [
    "unittest",
    { "tests/test_a.py": "class A(unittest.TestCase): ..." },
    "python3 --version",
    { test: `${inVenv} python3 -m unittest discover -s tests` },
  ],
  [
    "pip",
    { ...pytest, "requirements.txt": "flask", "scripts/typecheck.sh": "mypy ." },
    "python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install -r requirements.txt pytest mypy",
    { types: `${inVenv} python3 -m mypy .`, test: `${inVenv} python3 -m pytest` },
  ],
  [
    "uv",
    {
      ...pytest,
      "pyproject.toml": '[dependency-groups]\ntest = ["pytest"]',
      "uv.lock": "\n",
      justfile: "lint:\n  ruff check .\n",
    },
    "uv sync --locked --group test",
    { lint: "uv run --no-sync --with ruff python -m ruff check .", test: "uv run --no-sync python -m pytest" },
  ],
  [
    "Go, which Make only wraps",
    { "go.mod": "require x.y/z v1", Makefile: "test:\n\tgo test ./...\n" },
    "go mod download && go vet testing/iotest && go test -run=NONE testing/iotest",
    { test: "go test ./..." },
  ],
  [
    "a Cargo workspace",
    { "Cargo.toml": "[workspace]", "a/Cargo.toml": "" },
    "cargo --version",
    { test: "cargo test --workspace" },
  ],
  [
    "Make and pre-commit",
    { Makefile: "lint:\n\tx\ncheck: all\n\t./t\n", ".pre-commit-config.yaml": "- repo: local" },
    "{ ! command -v pre-commit >/dev/null || pre-commit install-hooks; }",
    { lint: "make lint", test: "make check", "pre-commit": "pre-commit run --all-files" },
  ],
  [
    "several projects",
    { ...npm({ test: "jest" }, {}, "my web/package.json"), "Cargo.toml": "", "examples/a/go.mod": "" },
    `(cd 'my web' && ${install}) && cargo --version`,
    { "test-my-web": "cd 'my web' && npm test", "test-cargo": "cargo test" },
  ],
])("it detects %s", async (_, files, setup, gates) => {
  const detected = await detect(files);
  expect(detected.setup?.run).toBe(setup);
  expect(Object.fromEntries(detected.gates.map(({ name, run }) => [name, run]))).toEqual(gates);
});

test.each<[string, boolean, Record<string, string>]>([
  ["plain dependencies", true, npm({ prepare: "husky" }, { dependencies: { a: "1" } })],
  ["a postinstall script", false, npm({ postinstall: "tsc" })],
  [
    "a workspace that builds",
    false,
    { ...npm({}, { workspaces: ["a"] }), ...npm({ prepare: "tsc" }, {}, "a/package.json") },
  ],
  ["a copied folder", false, npm({}, { dependencies: { a: "file:./a" } })],
  ["plain requirements", true, { ...pytest, "requirements.txt": "flask\n" }],
  ["an editable requirement", false, { ...pytest, "requirements.txt": "-e .\n" }],
  ["a Python package", false, { ...pytest, "pyproject.toml": '[build-system]\n[project]\ndependencies = ["flask"]' }],
  ["a Python application", true, { ...pytest, "pyproject.toml": '[project]\ndependencies = ["flask"]' }],
  ["a uv package", false, { ...pytest, "uv.lock": 'source = { editable = "." }' }],
])("an install with %s is reused: %s", async (_, reused, files) => {
  expect((await detect({ ...files, Makefile: "test:\n\t./t\n" })).setup).toSatisfy(
    (setup: object) => "reuse" in setup === reused,
  );
});

const group = (names: string) => ({ ...pytest, "pyproject.toml": `[dependency-groups]\ndev = [${names}]` });

test.each<[string, Record<string, string>, Record<string, string>, RegExp]>([
  ["a first dependency", pytest, { "requirements.txt": "flask" }, /install -r requirements.txt pytest$/],
  ["a longer group, but no option in it", group('"a"'), group('"a", "b", "--pre"'), /install a b pytest$/],
  ["a first crate", { "Cargo.toml": "" }, { "Cargo.lock": 'source = "registry+"' }, /^cargo fetch$/],
  ["a first lock file", jest, { "package-lock.json": "" }, /^npm ci/],
  ["no project that the base lacked", jest, { "go.mod": "" }, /^npm install [^&]*$/],
])("a detected set-up picks up %s", async (_, files, changed, run) => {
  const { setup } = await detect(files);
  expect(setup && (await setupFor(fakeTree({ ...files, ...changed }), setup)).run).toMatch(run);
});

test("every detector on disk is listed", () => {
  const files = readdirSync("src/gates/detect/ecosystems").filter((name) => name !== "index.ts");
  expect(detectors.map(({ name }) => `${name}.ts`).sort()).toEqual(files.sort());
});

test("divisi init shows what is detected without pinning it, and never overwrites", async () => {
  const project = localProject({ files: jest, settings: null });
  const path = join(project.root, ".github/divisi.yml");
  expect(await project.divisi("init")).toMatchObject({ status: 0, stdout: expect.stringContaining("`npm test`") });
  const text = readFileSync(path, "utf8");
  expect(parseRepositorySettings("divisi.yml", text)).toEqual({ protect: [] });
  const uncommented = parseRepositorySettings("divisi.yml", text.replace(/^# (?= *\w+:)/gm, ""));
  expect(uncommented).toMatchObject({ setup: install, gates: [{ name: "test", run: "npm test" }] });

  writeFileSync(path, "parallel: 2\n");
  expect(await project.divisi("init")).toMatchObject({ status: 2, stderr: expect.stringContaining("already exists") });
  expect([readdirSync(join(path, "..")), readFileSync(path, "utf8")]).toEqual([["divisi.yml"], "parallel: 2\n"]);
});
