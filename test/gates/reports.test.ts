import { expect, test } from "vitest";
import { captured } from "../../src/gates/reports/capture/capture.ts";
import { formats } from "../../src/gates/reports/formats/index.ts";
import { gate, gatedRepository } from "../support/gates.ts";

const parse = (format: keyof typeof formats, text: string) => formats[format].parse(text);
const summary = (tests: { name: string; status: string }[] | null) =>
  tests?.map(({ name, status }) => `${status} ${name}`);

test("JUnit keeps nested suites, duplicates and escapes apart", () => {
  const xml = `<?xml version="1.0"?><testsuites><testsuite name="math"><testsuite name="empty"/>
    <testcase classname="test" name="1 &lt; 2"/><testcase classname="test" name="1 &lt; 2"><failure/></testcase>
    <testcase classname="pkg.A" name="007"><skipped/><system-out><![CDATA[<testcase name="no"/>]]></system-out></testcase>
    <testcase classname="pkg.A" name="b"><error message="boom"/></testcase></testsuite></testsuites>`;
  expect(summary(parse("junit", xml))).toEqual([
    "passed math > 1 < 2",
    "failed math > 1 < 2",
    "skipped pkg.A > 007",
    "failed pkg.A > b",
  ]);
});

test("a JUnit report of 20,000 tests is read whole", () => {
  const tests = parse("junit", `<testsuite>${'<testcase name="a &amp; b"/>'.repeat(20_000)}</testsuite>`);
  expect([tests.length, tests.at(-1)?.name]).toEqual([20_000, "a & b"]);
});

test("TAP gives subtests, skips and every stream of a script", () => {
  const first =
    "> npm test\nTAP version 13\n# Subtest: math\n    ok 1 - adds\n    ok 2 - later # SKIP\n    1..2\nok 1 - math\n1..1\n";
  expect(summary(parse("tap", `${first}TAP version 13\nnot ok 1 - greets\n1..1\n`))).toEqual([
    "passed math > adds",
    "skipped math > later",
    "failed greets",
  ]);
});

test("a Go test that never ends has failed", () => {
  const events = [{ Action: "run", Test: "TestA" }, { Action: "fail" }].map((event) =>
    JSON.stringify({ Package: "p", ...event }),
  );
  expect(summary(parse("go-json", events.join("\n")))).toEqual(["failed p", "failed p > TestA"]);
});

test("a Go benchmark is no failure, and a pointer is no part of a name", () => {
  const events = [
    { Action: "run", Test: "BenchmarkA" },
    { Action: "pass", Test: "TestA/0xc000012345" },
    { Action: "pass" },
  ];
  const text = events.map((event) => JSON.stringify({ Package: "p", ...event })).join("\n");
  expect(summary(parse("go-json", text))).toEqual(["passed p > TestA/0x…"]);
});

test("Cargo's targets are named in coloured and verbose output", () => {
  const text = "\x1b[1m     Running\x1b[0m `/w/target/debug/deps/calc-0a1b2c`\ntest adds ... ok\n";
  expect(summary(parse("cargo", text))).toEqual(["passed calc > adds"]);
});

test("Node's runner reports every run in a script, by file, and still prints for people", async () => {
  const header = 'import { describe, test } from "node:test";\n';
  const repository = await gatedRepository(
    {
      "package.json": '{"scripts": {"test": "node --test a.test.mjs && node --test b.test.mjs c.test.mjs"}}',
      "a.test.mjs": `${header}describe("math", () => { test("adds", () => {}); test.skip("later", () => {}); });`,
      "b.test.mjs": `${header}test("adds", () => {});`,
      "c.test.mjs": "",
    },
    { setup: null },
  );
  const { list, printed } = (await repository.round()).verdict("test");
  expect(list?.map(({ file, name, status }) => `${status} ${file} ${name}`).sort()).toEqual([
    "passed a.test.mjs math > adds",
    "passed b.test.mjs adds",
    "passed c.test.mjs c.test.mjs",
    "skipped a.test.mjs math > later",
  ]);
  expect(printed).toContain("✔ adds");
});

test("a gate that is red on the base is compared test by test, through its JUnit report", async () => {
  const tests = `const { test } = require("node:test"), assert = require("node:assert"), calc = require("./calc.js");
test('adds "two"', () => assert.equal(calc.add(2, 3), 5));
test("halves", () => assert.equal(calc.half(8), 4));
`;
  const run = "node --test --test-reporter=junit --test-reporter-destination=junit.xml";
  const repository = await gatedRepository(
    { "calc.js": "exports.add = (a, b) => a + b;", "calc.test.js": tests },
    { gates: [gate("test", run, { report: { format: "junit", files: "junit.xml" } })] },
  );
  const renamed = await repository.change({ "calc.test.js": tests.replace("adds", "sums") });
  expect(renamed).toMatchObject({ broken: [], weakened: [], addsTests: false });
  const unloadable = await repository.change({ "calc.js": "(" });
  expect(unloadable).toMatchObject({ broken: [{ gate: "test", test: expect.stringContaining("adds") }], weakened: [] });
  const dropped = await repository.change({ "calc.test.js": tests.replace(/test\("halves.*/, "") });
  expect(dropped.weakened).toEqual([expect.stringContaining("`halves` was removed")]);
});

const passing = 'require("node:test").test("adds", () => {});';

test.each([
  ["a variable that the script sets anew", "NODE_OPTIONS=--no-warnings node --test a.test.js", {}],
  ["a reporter of its own", "node --test --test-reporter=dot a.test.js", {}],
  ["a pipe that reads TAP", "node --test a.test.js | grep '^ok 1 - adds'", {}],
  ["a file that is run directly", "node a.test.js", {}],
  [
    "a script that starts Node by its path",
    "node run-tests.js",
    { "run-tests.js": 'require("child_process").execFileSync(process.execPath, ["--test", "a.test.js"]);' },
  ],
  [
    "a fixture that fails on purpose",
    "node a.test.js",
    {
      "a.test.js": `${passing} require("child_process").spawnSync("node", ["--test", "b.js"], { env: { PATH: process.env.PATH } });`,
      "b.js": 'require("node:test").test("fails", () => { throw 1; });',
    },
  ],
])("Node's runner passes and reports with %s", async (_, script, files) => {
  const report = captured(script);
  const repository = await gatedRepository(
    { "a.test.js": passing, ...files },
    { gates: [gate("test", script, { report })] },
  );
  const { result, list, printed } = (await repository.round()).verdict("test");
  expect([result, summary(list)], printed).toEqual(["passed", ["passed adds"]]);
});

test("a command that the last release stored still gives its report", async () => {
  const options = '--test-reporter=\\"$DIVISI_REPORTS/node-reporter.mjs\\" --test-reporter-destination=stdout';
  const report = { format: "jest-json", command: `NODE_OPTIONS="$NODE_OPTIONS ${options}" node --test` } as const;
  const repository = await gatedRepository(
    { "a.test.js": passing },
    { gates: [gate("test", "node --test", { report })] },
  );
  expect(summary((await repository.round()).verdict("test").list)).toEqual(["passed adds"]);
});

test.each([
  ["go test -race ./...", "test -json -race ./..."],
  ["go test -v ./... | cat", "test -v ./..."],
  ["go vet ./...", "vet ./..."],
  ["cargo +beta test -- --ignored", "+beta test --no-fail-fast -- --ignored"],
  ["cargo test --no-fail-fast", "test --no-fail-fast"],
  ["cargo test | cat", "test"],
])("`%s` starts its tool with `%s`, and keeps its exit status", async (script, args) => {
  const tool = '#!/bin/sh\necho "$@"; exit 3\n';
  const { command, ...report } = captured(script);
  const gates = [
    gate("test", script, {
      report: { ...report, command: `chmod +x bin/*; PATH=$PWD/bin:$PATH; ${command}; echo $?` },
    }),
  ];
  const repository = await gatedRepository({ "bin/go": tool, "bin/cargo": tool }, { gates });
  expect((await repository.round()).verdict("test").printed).toBe(`${args}\n${script.includes("|") ? 0 : 3}\n`);
});
