import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { detectGates, setupFor, workflowToolchains } from "../../src/gates/detect/detect.ts";
import { expandMatrix } from "../../src/gates/detect/workflows/matrix.ts";
import { allowsHost } from "../../src/sandbox/network/rules.ts";
import { gatedRepository } from "../support/gates.ts";
import { localProject } from "../support/local.ts";

type Files = Record<string, string>;
type Step = string | object;

const tree = (files: Files) => ({
  paths: async () => Object.keys(files),
  read: async (path: string) => (path in files ? Buffer.from(files[path]) : null),
});
/** Expressions are written `<<so>>`, which needs no escaping here. */
const yaml = (document: object) => stringify(document, { lineWidth: 0 }).replace(/<<(.*?)>>/g, "$${{ $1 }}");
const steps = (list: Step[]) => list.map((step) => (typeof step === "string" ? { run: step } : step));
const job = (list: Step[], more = {}) => ({ "runs-on": "ubuntu-latest", ...more, steps: steps(list) });
const workflow = (jobs: object, more = {}, name = "ci") => ({
  [`.github/workflows/${name}.yml`]: yaml({ on: ["push", "pull_request"], ...more, jobs }),
});
const ci = (list: Step[], more = {}) => workflow({ main: job(list, more) });
const setUp = (tool: string, version: unknown) => ({
  uses: `actions/setup-${tool}@v5`,
  with: { [`${tool}-version`]: version },
});
const checkout = { uses: "actions/checkout@v5" };
const matrix = (axes: object) => ({ strategy: { matrix: axes } });
const npm = (scripts: object, folder = "") => ({
  [`${folder}package.json`]: JSON.stringify({ scripts }),
  [`${folder}package-lock.json`]: "",
});
const node = npm({ test: "jest", lint: "eslint .", build: "tsc -b", check: "prettier --check . && eslint ." });
const go = { "go.mod": "module a" };
const cargo = { "Cargo.toml": "" };
const python = { "pyproject.toml": "[project]", "tests/test_a.py": "def test_a(): ..." };
const npmCi = "npm ci --no-audit --no-fund";

/** A virtual environment's name is a digest, so it is shown as `VENV`. */
async function detect(files: Files, options = {}) {
  const detected = await detectGates(tree(files), options);
  const short = (text = "") => text.replace(/PATH="\$HOME\/\.venvs\/\w+\/bin:\$PATH"|"\$HOME\/\.venvs\/\w+"/g, "VENV");
  const omitted = (isCheck: boolean) =>
    detected.omittedSteps.filter((each) => each.isCheck === isCheck).map(({ step }) => step);
  return {
    ...detected,
    install: short(detected.setup?.run),
    runs: Object.fromEntries(detected.gates.map(({ name, run }) => [name, short(run)])),
    lostChecks: omitted(true),
    lostSteps: omitted(false),
  };
}

describe("gates", () => {
  test.each<[string, Files, Record<string, string>]>([
    [
      "CI's checks and no others",
      { ...node, ...ci(["npm ci", "npm test", "npm run check"]) },
      { test: "npm test", check: "npm run check" },
    ],
    [
      "a type check with its own settings",
      { ...node, ...ci(["npx tsc -p tsconfig.check.json", "npm t"]) },
      { types: "npx tsc -p tsconfig.check.json", test: "npm t" },
    ],
    [
      "the manifest's tests beside a workflow that only lints",
      { ...node, ...ci(["npm run lint"]) },
      { lint: "npm run lint", test: "npm test" },
    ],
    [
      "the manifest's gates when no workflow is for pull requests",
      {
        ...node,
        ...workflow({ a: job(["npm run check"]) }, { on: { push: { tags: ["*"] } } }),
        ...workflow({ a: job(["npm run check"]) }, { on: { pull_request: { types: ["closed"] } } }, "closed"),
      },
      { lint: "npm run lint", test: "npm test" },
    ],
    [
      "a workflow for pushes to any branch, but not one for pushes to main",
      {
        ...node,
        ...workflow({ a: job(["npm run check"]) }, { on: "push" }),
        ...workflow({ a: job(["./ship.sh"]) }, { on: { push: { branches: "main" } } }, "main"),
      },
      { check: "npm run check", test: "npm test" },
    ],
    [
      "no job that needs a skipped one",
      {
        ...node,
        ...workflow({
          last: job(["./ship.sh"], { needs: ["next"] }),
          next: job(["./pack.sh"], { needs: "first" }),
          first: job(["./tag.sh"], { if: "github.event_name == 'push'" }),
          anyway: job(["npm test"], { needs: "first", if: "always()" }),
        }),
      },
      { test: "npm test" },
    ],
    [
      "the linter of a coverage job",
      { ...node, ...workflow({ a: job(["npm test"]), coverage: job(["npm run lint", "npx jest --coverage"]) }) },
      { test: "npm test", lint: "npm run lint" },
    ],
    [
      "tests that fail though their output is piped",
      { ...go, ...ci(["go test ./... | go-junit-report"]) },
      { test: "bash -e -o pipefail -c 'go test ./... | go-junit-report'" },
    ],
    [
      "checks with what their shell was given",
      { ...go, ...ci(["export A=1 B=2\ngo test ./...", "set -x && go vet ./... || exit 1", ". ./env.sh\n./smoke"]) },
      {
        test: "bash -e -c 'export A=1 B=2\ngo test ./...'",
        lint: "bash -e -c 'set -x && go vet ./... || exit 1'",
        check: "bash -e -c '. ./env.sh\n./smoke'",
      },
    ],
    [
      "a formatter whose output is checked, and a script that is only named like one",
      { ...go, ...ci(["gofmt -l . > out", "test ! -s out", "./gofmtcheck"]) },
      { format: "gofmt -l . > out", main: "test ! -s out", gofmtcheck: "./gofmtcheck", test: "go test ./..." },
    ],
    [
      "tests without the runner's own toolchain script",
      { ...cargo, ...ci(["source $HOME/.cargo/env\ncargo test"]) },
      { test: "cargo test" },
    ],
    ["tests that setup.py runs", { ...python, ...ci(["python setup.py test"]) }, { test: "python setup.py test" }],
    [
      "a check once, though another script runs it too",
      { ...npm({ test: "npm run lint && jest", lint: "eslint ." }), ...ci(["npm run lint", "npm test"]) },
      { test: "npm test" },
    ],
    [
      "a check that another script runs and ignores",
      { ...npm({ test: "npm run lint || true; jest", lint: "eslint ." }), ...ci(["npm run lint", "npm test"]) },
      { lint: "npm run lint", test: "npm test" },
    ],
    [
      "one gate for the same command in two jobs",
      { ...node, ...workflow({ a: job(["npm test"]), b: job(["npm run test"]) }) },
      { test: "npm test" },
    ],
    [
      "folders and variables from every level",
      {
        ...npm({ test: "jest" }, "my web/"),
        ...workflow(
          { a: job([{ run: "npm test", env: { C: "it's <<env.A>>" } }], { env: { B: 2, FORCE_COLOR: 1 } }) },
          { env: { A: "$a", B: 1 }, defaults: { run: { "working-directory": "./my web" } } },
        ),
      },
      { test: `cd 'my web' && A='$a' B=2 C='it'\\''s $a' npm test` },
    ],
    [
      "each line of a script, after its cd and export",
      { ...go, ...ci(["set -eu\n# Checks\ncd api\nexport A=1\ngo vet ./... && go test \\\n  ./...\necho done"]) },
      { lint: "cd api && A=1 go vet ./...", test: "cd api && A=1 go test ./..." },
    ],
    [
      "a script that needs bash",
      { ...go, ...ci(["diff <(true) <(gofmt -d .)", "go test ./... | tee log"]) },
      {
        format: "bash -e -c 'diff <(true) <(gofmt -d .)'",
        test: "bash -e -o pipefail -c 'go test ./... | tee log'",
      },
    ],
    [
      "what steps write to GITHUB_ENV and GITHUB_PATH",
      { ...go, ...ci(['echo "TAGS=unit" >> $GITHUB_ENV\necho "$HOME/bin" >> "$GITHUB_PATH"', "go test -tags $TAGS"]) },
      { test: 'TAGS=unit PATH="$HOME/bin:$PATH" go test -tags unit' },
    ],
    [
      "the steps whose conditions a pull request meets",
      {
        ...node,
        ...ci([
          { run: "npm run check", if: "github.event_name == 'push' && github.repository == 'a/b'" },
          { run: "npm run build", if: "<<contains(github.event.pull_request.labels.*.name, 'full')>>" },
          { run: "./diagnose", if: "failure()" },
          { run: "npm run lint", if: "runner.os == 'Linux' && !cancelled()" },
          { run: "npm test", if: "steps.changes.outputs.code == 'true'" },
        ]),
      },
      { lint: "npm run lint", test: "npm test" },
    ],
    [
      "a generator in one gate with the diff that checks it",
      { ...go, ...ci(["go mod tidy", "go generate ./...", "git diff --exit-code", "go test ./..."]) },
      { mod: "go mod tidy && go generate ./... && git diff --exit-code", test: "go test ./..." },
    ],
    [
      "a build again before a later diff",
      { ...node, ...ci(["npm run build", "npm test", "git diff --exit-code"]) },
      { test: "npm test", diff: "npm run build && git diff --exit-code" },
    ],
    [
      "preparation with the check that it is for",
      { ...go, ...ci(["chmod +x check", "cp .env.example .env", "go vet ./...", "go test ./..."]) },
      { lint: "chmod +x check && cp .env.example .env && go vet ./...", test: "chmod +x check && go test ./..." },
    ],
    [
      "local reusable workflows and composite actions",
      {
        ...node,
        ...workflow({ a: { uses: "./.github/workflows/called.yml", with: { lint: true } } }),
        ...workflow(
          {
            b: job([
              { run: "npm run lint", if: "inputs.lint" },
              { uses: "./tools", with: { a: "<<inputs.shard>>" } },
            ]),
          },
          { on: { workflow_call: { inputs: { lint: { default: false }, shard: { default: "all" } } } } },
          "called",
        ),
        "tools/action.yml": yaml({
          inputs: { a: {}, b: { default: "--ci" } },
          runs: { using: "composite", steps: [{ run: "npm test -- <<inputs.a>> <<inputs.b>>", shell: "bash" }] },
        }),
      },
      { lint: "npm run lint", test: "npm test -- all --ci" },
    ],
    [
      "the command that an action only wraps",
      { ...cargo, ...ci([{ uses: "actions-rs/cargo@v1", with: { command: "test", args: "--all" } }]) },
      { test: "cargo test --all" },
    ],
    [
      "the manifest's tests when only the doctests can run",
      { ...cargo, ...ci(["cargo nextest run", "cargo test --doc"]) },
      { doctest: "cargo test --doc", test: "cargo test" },
    ],
    [
      "bash for a script file that names no shell",
      { "ci/lint.sh": "eslint {a,b}", "ci/test.sh": "#!/bin/sh\njest", ...ci(["./ci/lint.sh", "ci/test.sh"]) },
      { lint: "bash ./ci/lint.sh", test: "ci/test.sh" },
    ],
    [
      "Maven's wrapper, though it can download",
      { "pom.xml": "", mvnw: "#!/bin/sh\nwget https://example.com/maven.zip", ...ci(["./mvnw -B verify"]) },
      { test: "./mvnw -B verify" },
    ],
    [
      "no gate for a script that is not there, or for a job that collects results",
      {
        ...npm({ test: "jest" }),
        ...workflow({
          a: job([checkout, "npm run build --if-present", "npm test"]),
          done: job(['test "<<needs.a.result>>" = success']),
        }),
      },
      { test: "npm test" },
    ],
    [
      "a file with a byte order mark and CRLF",
      {
        ...node,
        ".github/workflows/ci.yaml":
          "\uFEFFon: pull_request\r\njobs:\r\n  a:\r\n    steps:\r\n      - run: |\r\n          npm run check\r\n          npm test\r\n",
      },
      { check: "npm run check", test: "npm test" },
    ],
  ])("it takes %s", async (_, files, runs) => {
    expect(Object.entries((await detect(files)).runs)).toEqual(Object.entries(runs));
  });

  test("each says where it came from, and what it needs", async () => {
    const scripts = { test: "tsc -b && jest", lint: "eslint .", typecheck: "tsc -p check" };
    const { gates } = await detect({ ...npm(scripts), ...ci(["npm run lint", "npm test", "npm run typecheck"]) });
    expect(gates.map(({ name, source, needs }) => [name, source, needs])).toEqual([
      ["lint", ".github/workflows/ci.yml (main)", undefined],
      ["test", ".github/workflows/ci.yml (main)", undefined],
      ["types", ".github/workflows/ci.yml (main)", ["test"]],
    ]);
    expect(await detect(go)).toMatchObject({ setup: { source: "go.mod" }, gates: [{ source: "go.mod" }] });
  });

  test("a check of a file needs the linter that wrote it", async () => {
    const { gates } = await detect({ ...go, ...ci(["gofmt -l . > out", "test ! -s out"]) });
    expect(gates[1]).toMatchObject({ run: "test ! -s out", needs: ["format"] });
  });

  test("a workflow's paths hold only for its own checks, and only when they are plain globs", async () => {
    const filtered = (paths: string[], list: Step[], name: string) =>
      workflow({ a: job(list) }, { on: { pull_request: { paths } } }, name);
    const { gates } = await detect({
      ...node,
      ...filtered(["**.ts", "web/**"], ["npx tsc", "npm test"], "a"),
      ...filtered(["**", "!docs/**"], ["npm run lint"], "b"),
      ...ci(["npm test"]),
    });
    expect(Object.fromEntries(gates.map(({ name, paths }) => [name, paths]))).toEqual({
      types: ["**/*.ts", "web/**"],
      lint: undefined,
      test: undefined,
    });
  });
});

describe("matrices", () => {
  test("include and exclude work as on GitHub", () => {
    const legs = expandMatrix({
      a: [1, 2],
      b: ["x", "y"],
      exclude: [{ a: 1, b: "y" }],
      include: [{ c: "all" }, { a: 2, c: "two" }, { a: 3 }],
    });
    expect(legs).toEqual([
      { a: 1, b: "x", c: "all" },
      { a: 2, b: "x", c: "two" },
      { a: 2, b: "y", c: "two" },
      { a: 3 },
    ]);
  });

  const versions = ci([setUp("node", "<<matrix.node>>"), "npm test"], {
    ...matrix({ os: ["windows-latest", "ubuntu-latest"], node: [12, 20, 22, "26-nightly"] }),
    "runs-on": "<<matrix.os>>",
  });

  test.each([
    [{}, "22", ["12", "20"]],
    [{ ".nvmrc": "v20.11.0\n" }, "20", ["12", "22"]],
  ])("the leg is the pinned or the usual one: %j", async (pin, version, alternatives) => {
    const files = { ...node, ...pin, ...versions };
    const toolchains = [{ tool: "node", version, alternatives, source: ".github/workflows/ci.yml (main)" }];
    expect(await detect(files)).toMatchObject({ toolchains, omittedSteps: [], gates: [{ name: "test" }] });
    expect(await workflowToolchains(tree(files))).toEqual(toolchains);
  });

  test.each<[string, Files, Record<string, string>]>([
    [
      "every task",
      { ...node, ...ci(["npm run <<matrix.task>>"], matrix({ task: ["lint", "test"] })) },
      { lint: "npm run lint", test: "npm run test" },
    ],
    [
      "every shard",
      { ...node, ...ci(["npx jest --shard=<<matrix.shard>>/2"], matrix({ shard: [1, 2] })) },
      { test: "npx jest --shard=1/2", "test-shard": "npx jest --shard=2/2" },
    ],
    [
      "a check that only one version runs",
      {
        ...node,
        ...ci(
          [setUp("node", "<<matrix.node>>"), "npm test", { run: "npm run lint", if: "matrix.node == 24" }],
          matrix({ node: [22, 24] }),
        ),
      },
      { test: "npm test", lint: "npm run lint" },
    ],
    [
      "one of a dependency's versions",
      { ...python, ...ci(["pip install django==<<matrix.v>>", "pytest"], matrix({ v: ["5.2", "4.2"] })) },
      { test: "VENV pytest" },
    ],
  ])("it takes %s", async (_, files, runs) => {
    expect((await detect(files)).runs).toEqual(runs);
  });

  test("jobs for nightly and for the oldest supported Rust are left out", async () => {
    const rust = (ref: string) => ({ uses: `dtolnay/rust-toolchain@${ref}` });
    const detected = await detect({
      ...cargo,
      ...workflow({
        msrv: job([rust("1.60"), "cargo check", "cargo test"]),
        format: job([rust("nightly"), "cargo fmt --check"]),
        test: job([rust("stable"), "cargo test"]),
      }),
    });
    expect(detected.runs).toEqual({ test: "cargo test" });
    expect(detected.lostChecks.sort()).toEqual(["cargo check", "cargo fmt --check"]);
    expect(detected.toolchains).toMatchObject([{ tool: "rust", version: "stable" }]);
  });

  test("a command that names its version allows no other, and a version file is read", async () => {
    const java = ci([setUp("java", "<<matrix.v>>"), "mvn test -Drelease=<<matrix.v>>"], matrix({ v: [11, 17] }));
    expect((await detect(java)).toolchains).toEqual([{ tool: "java", version: "17", source: expect.any(String) }]);
    const file = ci([{ uses: "actions/setup-node@v5", with: { "node-version-file": "web/.nvmrc" } }, "npm test"]);
    expect((await detect({ ...node, ...file, "web/.nvmrc": "18\n" })).toolchains).toMatchObject([{ version: "18" }]);
  });
});

describe("set-up", () => {
  const tox = (text: string) => ({ ...python, "tox.ini": `${text}\n[testenv]\ncommands = pytest\n` });

  test.each<[string, Files, string, boolean]>([
    ["the manifest's install for a plain one", { ...node, ...ci(["npm ci", "npm test"]) }, npmCi, true],
    ["the manifest's install for none", { ...node, ...ci(["npm test"]) }, npmCi, true],
    [
      "pnpm's newest shorthand in its older form",
      { "package.json": node["package.json"], "pnpm-lock.yaml": "", ...ci(["pnpm ci", "pnpm test"]) },
      "pnpm install --frozen-lockfile",
      true,
    ],
    [
      "the test job's options",
      {
        ...node,
        ...workflow({ a: job(["npm ci", "npm run lint"]), b: job(["npm install --legacy-peer-deps", "npm test"]) }),
      },
      "npm install --legacy-peer-deps",
      true,
    ],
    [
      "the options of a job whose tests are left out",
      { ...node, ...ci(["npm ci --force", { run: "npm test", env: { KEY: "<<secrets.KEY>>" } }]) },
      "npm ci --force",
      true,
    ],
    [
      "no lock file that the repository lacks",
      { "package.json": node["package.json"], ...ci(["npm i --force", "npm test"]) },
      "npm i --force --no-package-lock",
      true,
    ],
    [
      "a global tool, in the home",
      { ...node, ...ci(["corepack enable", "npm ci", "npm i -g c8", "c8 npm test"]) },
      `${npmCi} && npm_config_prefix="$HOME/.npm-global" PATH="$HOME/.npm-global/bin:$PATH" npm i -g c8`,
      true,
    ],
    [
      "no tool that only a left-out step uses",
      { ...cargo, ...ci(["cargo install cargo-audit", "cargo audit", "cargo test"]) },
      "cargo --version",
      true,
    ],
    [
      "an environment for pip",
      { ...python, "dev.txt": "pytest\n", ...ci(["pip install --user -r dev.txt", "pytest"]) },
      "python3 -m venv VENV && VENV pip install -r dev.txt",
      true,
    ],
    [
      "an install of the project itself",
      { ...python, ...ci(["pip install -e .[test]", "pytest"]) },
      "python3 -m venv VENV && VENV pip install -e .[test]",
      false,
    ],
    [
      "an install behind a condition",
      { ...python, ...ci(["if [ -f a.txt ]; then pip install -r a.txt; fi", "pytest"]) },
      "python3 -m venv VENV && VENV bash -e -c 'if [ -f a.txt ]; then pip install -r a.txt; fi'",
      false,
    ],
    [
      "Poetry from its action",
      { ...python, ...ci([{ uses: "snok/install-poetry@v1" }, "poetry install", "poetry run pytest"]) },
      "python3 -m venv VENV && VENV pip install poetry && VENV poetry install",
      false,
    ],
    [
      "what uv would install as it runs",
      { ...python, ...ci(["uv run --python 3.13 --locked --group test pytest"]) },
      "uv sync --locked --group test --inexact",
      false,
    ],
    [
      "Copilot's install",
      { ...node, ...workflow({ "copilot-setup-steps": job(["npm ci --force"]) }, {}, "copilot-setup-steps") },
      "npm ci --force",
      true,
    ],
  ])("it takes %s", async (_, files, install, isReused) => {
    const detected = await detect(files);
    expect([detected.install, detected.setup?.reuse !== undefined]).toEqual([install, isReused]);
    expect(detected.setup && (await setupFor(tree(files), detected.setup))).toEqual(detected.setup);
  });

  test("a change that makes the install build the repository's code ends its reuse", async () => {
    const files = { ...python, "dev.txt": "pytest\n", ...ci(["pip install -r dev.txt", "pytest"]) };
    const { setup } = await detect(files);
    expect(setup && (await setupFor(tree({ ...files, "dev.txt": "pytest\n.\n" }), setup))).not.toHaveProperty("reuse");
  });

  test("a build before the checks is part of it, unless the settings have their own", async () => {
    const files = { ...node, ...ci(["npm ci", "npm run build", "npm test"]) };
    expect(await detect(files)).toMatchObject({ setup: { build: "npm run build" }, gates: [{ name: "test" }] });
    expect((await detect(files, { hasSetup: true })).gates).toMatchObject([{ name: "build" }, { needs: ["build"] }]);
  });

  test.each([
    ["tox", tox("[tox]\nenvlist = py310,py311"), ["tox -e py"]],
    ["tox -e py312", tox(""), ["tox -e py"]],
    [
      "tox",
      tox("[gh-actions]\npython =\n  3.13: py313, lint\n[testenv:lint]\ncommands = ruff"),
      ["tox -e py", "tox -e lint"],
    ],
  ])("%s runs one Python's share", async (run, files, runs) => {
    expect(Object.values((await detect({ ...files, ...ci([run]) })).runs)).toEqual(runs);
  });
});

describe("what is left out", () => {
  const hooks = { ".pre-commit-config.yaml": "repos:\n- repo: https://example.com/hooks" };

  test.each<[Step[], string[], string[]]>([
    [[checkout, { uses: "actions/cache@v4" }, "node --version", "git fetch --tags"], [], []],
    [[{ uses: "golangci/golangci-lint-action@v8" }], ["golangci/golangci-lint-action"], []],
    [[{ uses: "codecov/codecov-action@v5" }], [], ["codecov/codecov-action"]],
    [["npm publish", "./deploy.sh", "npm run bench"], [], ["npm publish", "./deploy.sh", "npm run bench"]],
    [[{ run: "npm run lint", "continue-on-error": true }, "npx tsc || true"], [], ["npm run lint", "npx tsc || true"]],
    [[{ run: "./e2e", env: { KEY: "<<secrets.KEY>>" } }], ["./e2e"], []],
    [["npx commitlint --from <<github.event.before>>"], [expect.stringContaining("commitlint")], []],
    [
      ["docker build .", "npm audit", "npm publish --dry-run"],
      ["docker build .", "npm audit", "npm publish --dry-run"],
      [],
    ],
    [["npm run lint || echo failed=1 >> $GITHUB_OUTPUT"], ["npm run lint || echo failed=1 >> $GITHUB_OUTPUT"], []],
    [["set +e\nnpm run lint\necho c=$? >> $GITHUB_ENV"], ["set +e; npm run lint; echo c=$? >> $GITHUB_ENV"], []],
    [
      ["npm run lint || /bin/true", "gofmt -l .", "npx prettier --write ."],
      [],
      ["npm run lint || /bin/true", "gofmt -l .", "npx prettier --write ."],
    ],
    [["GOOS=windows go build", "cargo nextest run"], ["GOOS=windows go build", "cargo nextest run"], []],
    [
      ["sudo apt-get install -y protobuf-compiler", "protoc a.proto"],
      ["protoc a.proto"],
      ["sudo apt-get install -y protobuf-compiler"],
    ],
    [[{ uses: "extractions/setup-just@v3" }, "just lint"], ["just lint"], ["extractions/setup-just"]],
    [
      ["curl -o fmt https://example.com/fmt\nchmod +x fmt", "fmt ."],
      ["fmt ."],
      ["curl -o fmt https://example.com/fmt"],
    ],
    [["npx playwright install", "npm run test:browser"], ["npm run test:browser"], ["npx playwright install"]],
    [
      ["./version >> $GITHUB_OUTPUT", "go test -run=^$ -bench ."],
      [],
      ["./version >> $GITHUB_OUTPUT", "go test -run=^$ -bench ."],
    ],
    [
      [
        { run: "./a", env: { A: "\0" } },
        { run: "./b", env: { B: "b".repeat(140_000) } },
      ],
      ["./a", "./b"],
      [],
    ],
    [[{ run: "Get-Item .", shell: "pwsh" }], ["Get-Item ."], []],
  ])("steps, case %#", async (list, lostChecks, lostSteps) => {
    const detected = await detect({ ...node, ...hooks, ...ci(["npm ci", "npm test", ...list]) });
    expect(detected).toMatchObject({ install: npmCi, lostChecks, lostSteps });
    expect(detected.runs).toEqual({ test: "npm test" });
  });

  test.each<[string, object, boolean]>([
    ["another repository", { uses: "acme/ci/.github/workflows/a.yml@v1" }, true],
    ["Linux", job([checkout, "npm run lint"], { "runs-on": "macos-latest" }), true],
    ["container image", job([checkout, "npm run lint"], { container: "node:22" }), true],
    ["computed", job([checkout, "npm run lint"], matrix({ a: "<<fromJSON(needs.a.outputs.list)>>" })), true],
    ["changes the dependencies", job([checkout, "npm i eslint@7", "npm run lint"]), true],
    ["another commit", job([{ uses: "actions/checkout@v5", with: { ref: "main" } }, "npm run lint"]), true],
    ["lets it fail", job([checkout, "npm run lint"], { "continue-on-error": true }), false],
    ["commits changes", job([checkout, "npm run lint", { uses: "autofix-ci/action@v1" }]), false],
  ])("a job: %s", async (reason, other, isCheck) => {
    const { runs, omittedSteps } = await detect({ ...node, ...workflow({ main: job([checkout, "npm test"]), other }) });
    expect(runs).toEqual({ test: "npm test" });
    expect(omittedSteps).toMatchObject([
      { source: ".github/workflows/ci.yml (other)", reason: expect.stringContaining(reason), isCheck },
    ]);
  });

  test.each([
    "npx wrangler@3 deploy",
    "npx surge dist",
    "npm run deploy-docs",
    "bundle exec rake release",
    "python setup.py sdist upload",
    "./gradlew uploadArchives",
    "mvn jib:build",
    "rsync -a dist/ host:/srv",
    "terraform apply",
    "npm version patch",
  ])("%s, which publishes", async (step) => {
    const { runs, install, lostSteps } = await detect({ ...node, ...ci(["npm test", step]) });
    expect([runs, install, lostSteps]).toEqual([{ test: "npm test" }, npmCi, [step]]);
  });

  test("pre-commit, unless set-up can fetch its hooks", async () => {
    const files = { ...hooks, ...go, ...ci([{ uses: "pre-commit/action@v3" }]) };
    const within = (network: string[]) => detect(files, { setupReaches: (url: URL) => allowsHost(network, url) });
    for (const allowed of ["public", "example.com"]) {
      const { runs, install, setup } = await within([allowed]);
      expect(runs["pre-commit"]).toBe("VENV pre-commit run --show-diff-on-failure --all-files");
      expect(install).toMatch(/VENV pip install pre-commit && VENV pre-commit install-hooks$/);
      expect(setup?.reuse?.keyFiles).toContain(".pre-commit-config.yaml");
    }
    expect((await within(["registries"])).omittedSteps).toMatchObject([
      { isCheck: true, reason: expect.stringMatching(/example\.com.*`network\.setup`/) },
    ]);
  });

  test("a job with service containers, until the settings have services", async () => {
    const more = { services: { db: { image: "postgres" } }, env: { DB: "postgres://db", MODE: "ci" } };
    const files = { ...node, ...ci(["npx jest db"], more) };
    expect((await detect(files)).omittedSteps).toMatchObject([{ reason: expect.stringContaining("`services`") }]);
    const services = [{ name: "db", run: "postgres", ready: null, env: { DB: "postgres://localhost" } }];
    expect((await detect(files, { services })).runs).toEqual({ test: "MODE=ci npx jest db" });
  });

  test("not a test for its token, whether that is a dummy or only for uploads", async () => {
    const env = { FAKE: `ghp_${"a".repeat(36)}`, CODECOV_TOKEN: "<<secrets.CODECOV_TOKEN>>" };
    expect((await detect({ ...node, ...ci(["npm test"], { env }) })).runs).toEqual({
      test: "FAKE='[masked]' npm test",
    });
  });

  const ten = Array.from({ length: 10 }, (_, index) => index);
  const doubling = ten.concat(ten, ten, ten).reduce((inner) => `format('{0}{0}', ${inner})`, "'a'");

  test.each<[string, string]>([
    ["broken YAML", "on: [pull_request\n"],
    ["jobs that are a list", "on: pull_request\njobs: [a]"],
    ["an alias that holds itself", "on: pull_request\njobs: { a: { strategy: { matrix: &m { a: [*m] } } } }"],
    ["a workflow that calls itself", "on: pull_request\njobs: { a: { uses: ./.github/workflows/ci.yml } }"],
    ["a huge file", `on: pull_request\n${"#".repeat(300_000)}`],
    ["a huge matrix", Object.values(ci(["make"], matrix(Object.fromEntries(ten.map((key) => [key, ten])))))[0]],
    ["an expression that keeps doubling", Object.values(ci([`./check <<${doubling}>>`]))[0]],
  ])("%s", async (_, text) => {
    const { runs, lostChecks } = await detect({ ...go, ".github/workflows/ci.yml": text });
    expect([runs.test, lostChecks.length]).toEqual(["go test ./...", 1]);
  });
});

test("the gates run as the workflow's steps do, and their scripts are protected", async () => {
  const files = {
    "web/package.json": JSON.stringify({ scripts: { check: "node check.js" } }),
    "web/check.js": `require("assert").equal(process.env.MODE, "it's"); require("fs").readFileSync(process.env.OUT);`,
    ...workflow(
      {
        main: job([
          "mkdir out && echo built > out/a",
          { "working-directory": "web", run: "for n in 'one' two; do\n  [[ $n ]] && npm run check | cat\ndone" },
        ]),
      },
      { env: { MODE: "it's", OUT: "<<github.workspace>>/out/a" }, defaults: { run: { shell: "bash" } } },
    ),
  };
  const repository = await gatedRepository(files, { setup: null });
  expect(Object.values((await repository.round()).results)).toEqual(["passed"]);
  const changed = await repository.change({ "web/package.json": JSON.stringify({ scripts: { check: "false" } }) });
  expect(Object.values(changed.round.results)).toEqual(["failed"]);
  expect(changed.weakened).toEqual([expect.stringContaining("the script `check` in `web/package.json`")]);
});

test("a gate's scripts are protected behind a wrapper, and by their full path", async () => {
  const files = {
    "package.json": JSON.stringify({ scripts: { check: "test -f package.json" } }),
    "verify.sh": "test -f verify.sh",
    ...ci(["timeout 60 npm run check", "sh <<github.workspace>>/verify.sh"]),
  };
  const repository = await gatedRepository(files, { setup: null });
  const manifest = JSON.stringify({ scripts: { check: "true" } });
  const { weakened } = await repository.change({ "package.json": manifest, "verify.sh": "true" });
  expect(weakened).toEqual([expect.stringContaining("the script `check`"), expect.stringContaining("`verify.sh`")]);
});

test("divisi init names sources and omissions, and with --json writes nothing", async () => {
  const files = { ...node, ...ci(["npm ci", "npm run build", "npm test", "npm audit"]) };
  const project = localProject({ files, settings: null });
  const source = ".github/workflows/ci.yml (main)";
  const json = async () => JSON.parse((await project.divisi("init", "--json")).stdout);
  const expected = { setup: `${npmCi} && npm run build`, gates: [{ name: "test", run: "npm test", source }] };
  expect(await json()).toMatchObject(expected);
  expect(existsSync(join(project.root, ".github/divisi.yml"))).toBe(false);

  const { stdout } = await project.divisi("init");
  expect(stdout).toContain(`test: \`npm test\`\n    from ${source}`);
  expect(stdout).toMatch(/leaves out:\n {2}`npm audit`.*divisi rehearse/s);
  expect(await json()).toMatchObject(expected);
});

test("`sort` is a gate only where it checks the order", async () => {
  const { gates } = await detectGates(tree(ci(["sort AUTHORS", "sort -uc words.txt"])));
  expect(gates.map(({ run }) => run)).toEqual(["sort -uc words.txt"]);
});
