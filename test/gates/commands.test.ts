import { expect, test } from "vitest";
import { alreadyRuns } from "../../src/gates/detect/commands.ts";
import { detectGates } from "../../src/gates/detect/detect.ts";
import { projectAt } from "../../src/gates/detect/detector.ts";
import { cargo } from "../../src/gates/detect/ecosystems/cargo.ts";
import { go } from "../../src/gates/detect/ecosystems/go.ts";
import { make } from "../../src/gates/detect/ecosystems/make.ts";
import { node } from "../../src/gates/detect/ecosystems/node.ts";

type Files = Record<string, string>;

const tree = (files: Files) => ({
  paths: async () => Object.keys(files),
  read: async (path: string) => (path in files ? Buffer.from(files[path]) : null),
});
const project = (files: Files) => projectAt(tree(files), Object.keys(files), "");
const npm = (scripts: object, more = {}) => ({ "package.json": JSON.stringify({ scripts, ...more }) });
const monorepo = (all: string) => ({
  ...npm({ all }, { workspaces: ["p/*"] }),
  "p/a/package.json": '{"scripts": {"test": "vitest"}}',
});

test.each<[string, Files, string[]]>([
  ["npm run ci", npm({ ci: "xo && c8 ava && tsd" }), ["node"]],
  ["npm run ci", npm({ ci: "nyc --exclude test npm run unit", unit: "mocha" }), ["node"]],
  ["npm run ci", npm({ ci: "tsc", postci: "dotenv -e .env -- tape t/*.js" }), ["node"]],
  ["pnpm all", npm({ all: "pnpm run /^test:/", "test:unit": "uvu" }), ["node"]],
  ["yarn all", npm({ all: "run-s test:*", "test:unit": "jest" }), ["node"]],
  ["npm run all", monorepo("turbo run test"), ["node"]],
  ["npm run all", monorepo("yarn lerna run test"), ["node"]],
  ["npm run all", monorepo("pnpm -r test"), ["node"]],
  ["pnpm vitest --coverage", npm({}), ["node"]],
  ["export A=1\r\n./ci/check\r\n", { "ci/check": "#!/bin/bash\nnpx vitest run" }, ["node"]],
  ["npm run lint", npm({ lint: "eslint test", test: "jest" }), []],
  ["npm install jest", npm({}), []],
  ["npm run a", npm({ a: "npm run a" }), []],
  ["npm test", npm({ test: "ts-mocha" }), ["node"]],
  ["npm test || true", npm({ test: "jest" }), []],
  ["npm test || exit 1", npm({ test: "jest" }), ["node"]],
  ["CGO_ENABLED=1 go test -race -v ./...", {}, ["go"]],
  ["go test -json ./... | tparse || true\ngo test ./...", {}, []],
  ["go vet ./...", {}, []],
  ["make check", { Makefile: "GO ?= go\nT = $(GO) test\ncheck: unit\nunit:\n\t@$(T) ./...\n" }, ["go"]],
  ["make test", { Makefile: "test:\n\t-go test ./...\n" }, []],
  ["cargo +nightly test --all-features", {}, ["cargo"]],
  ["cargo build --tests", {}, []],
])("`%s` with %j gets a report from %j", async (script, files, expected) => {
  const found = [];
  for (const detector of [node, go, cargo])
    if (await detector.report(script, project(files))) found.push(detector.name);
  expect(found).toEqual(expected);
  expect((await make.report(script, project(files))) !== undefined).toBe(expected.length > 0);
});

const scripts = npm(
  { test: "npm run lint && jest", lint: "eslint .", soft: "npm run lint || true" },
  { workspaces: ["p/*"] },
);

test.each([
  ["npm test", "npm run lint", true],
  ["npm test", "eslint .", true],
  ["npm run lint", "npm test", false],
  ["npm run soft", "npm run lint", false],
  ["npm test", "npm run lint -- --max-warnings 0", false],
  ["npm test", "TZ=UTC npm test", false],
  ["npm test", "c8 --100 npm test", false],
  ["npm test", "cd p && eslint .", false],
  ["npm test -w a", "npm test -w b", false],
])("`%s` already runs `%s`: %s", async (outer, inner, expected) => {
  const files = { ...scripts, "p/a/package.json": '{"scripts": {"test": "jest"}}' };
  expect(await alreadyRuns(outer, inner, project(files))).toBe(expected);
});

const built = { build: "tsup", types: "tsd" };

test.each<[string, Files, string[]]>([
  ["lint runs once when the tests call it", npm({ test: "npm run lint && jest", lint: "xo" }), ["npm test"]],
  ["lint runs once under make too", { Makefile: "lint:\n\t./l\ntest: lint\n\t./t\n" }, ["make test"]],
  [
    "the type check follows the tests that build",
    npm({ ...built, pretest: "npm run build", test: "jest" }),
    ["npm test", "npm run types, after test"],
  ],
  [
    "the type check builds when nothing else does",
    npm({ ...built, test: "jest" }, { exports: { ".": "./dist/a.js" } }),
    ["npm run build && npm run types", "npm test"],
  ],
  ["nothing is built for committed code", { ...npm(built, { main: "a.js" }), "a.js": "" }, ["npm run types"]],
  ["Clippy's settings alone are no gate", { "Cargo.toml": "[lints.clippy]", "clippy.toml": "" }, ["cargo test"]],
  [
    "vet is a gate when a target runs it",
    { "go.mod": "", Makefile: "vet:\n\tgo vet ./...\n" },
    ["go test ./...", "make vet"],
  ],
])("without workflows, %s", async (_, files, expected) => {
  const { gates } = await detectGates(tree(files));
  expect(gates.map(({ run, needs }) => (needs?.length ? `${run}, after ${needs}` : run))).toEqual(expected);
});

test("a makefile's test gives way to CTest", async () => {
  const found = await make.detect(project({ Makefile: "test:\n\t./demo\n" }), [{ role: "test", run: "ctest" }]);
  expect(found.gates).toEqual([]);
});
