import { expect, test } from "vitest";
import { onRunnerFailure } from "../../src/gates/detect/test-runners.ts";
import { captured } from "../../src/gates/reports/capture/capture.ts";
import { readReport } from "../../src/gates/reports/read.ts";
import { decodeTests } from "../../src/gates/reports/test-results.ts";
import { gate, gatedRepository } from "../support/gates.ts";

/** Each test is written as its name, with `!` after one that fails and `?` after one that is skipped. */
const each = (tests: string, write: (name: string, mark: string, index: number) => string) =>
  tests.split(" ").map((test, index) => write(test.replace(/[!?]$/, ""), /[!?]?$/.exec(test)[0], index));
const details = { "": "", "!": '<failure message="no"/>', "?": "<skipped/>" };
const cases = (tests: string) => each(tests, (name, mark) => `<testcase name="${name}">${details[mark]}</testcase>`);
const junit = (tests: string) => `<testsuite>${cases(tests).join("")}</testsuite>`;
const named = (suite: string, tests: string) =>
  junit(tests).replace("<testsuite>", `<testsuite name="${suite}">`).replaceAll("<testcase", '<testcase classname="m"');
const gotestsum = (tests: string) =>
  junit(tests).replace("<testsuite>", '<testsuite><properties><property name="go.version" value="go"/></properties>');
const surefire = (inside: string) => `<testsuite><testcase name="a">${inside}</testcase></testsuite>`;
const goEvent = (Package: string, failed: boolean, Test?: string) =>
  `${JSON.stringify({ Package, Test, Action: failed ? "fail" : "pass" })}\n`;
const go = (tests: string, name = "p") =>
  each(tests, (test, mark) => goEvent(name, mark === "!", test)).join("") + goEvent(name, tests.includes("!"));
const tap = (tests: string) =>
  `TAP version 13\n${each(tests, (name, mark, index) => `${mark ? "not ok" : "ok"} ${index + 1} - ${name}\n`).join("")}`;
const cargo = (tests: string) =>
  `   Running unittests (target/debug/deps/p-0a)\n${each(tests, (name, mark) => `test ${name} ... ${mark ? "FAILED" : "ok"}\n`).join("")}`;
const unittest = (outcome: string) =>
  `a (m.T.a) ... ${outcome}\n${outcome === "ok" ? "" : "FAIL: a (m.T.a)\n"}Ran 1 test in 0.1s\n`;
const trx = (tests: string) =>
  `<TestRun><Results>${each(tests, (name, mark) => `<UnitTestResult testId="${name}" testName="${name}" outcome="${mark ? "Failed" : "Passed"}"/>`).join("")}</Results></TestRun>`;
const jest = (file: object) => JSON.stringify({ testResults: [{ name: "a.js", assertionResults: [], ...file }] });
const jestTest = (more: object) =>
  jest({ assertionResults: [{ ancestorTitles: [], title: "a", status: "passed", failureMessages: [], ...more }] });

function read(format: string, texts: string[], exitCode: number, run = "make test", output = "") {
  const files = texts.map((text) => ({ name: "report", format, chunks: [Buffer.from(text)], folder: "" }));
  const ending = { exitedZero: exitCode === 0, output, root: "/work", problems: [] };
  const tested = gate("test", run, { report: { format: "captured" } });
  return readReport({ gate: tested, onFailure: onRunnerFailure(tested), files, ...ending });
}

// In the last column, `~` marks a flaky test.
test.each<[string, string, string[], number, string, string?]>([
  ["a repeated entry", "junit", [junit("a! a! a b")], 0, "a~ b"],
  ["an entry that fails last", "junit", [junit("a a!")], 0, "a a!"],
  ["a skip after a failure", "junit", [junit("a! a?")], 0, "a! a?"],
  ["namesakes in a gate that failed", "junit", [junit("a! a b")], 1, "a a! b"],
  ["namesakes under `|| true`", "junit", [junit("a! a")], 0, "a a!", "make test || true"],
  ["namesakes beside a hidden failure", "junit", [junit("a! a b!")], 0, "a a! b!"],
  ["namesakes on two lines", "junit", [junit("a! a").replace('name="a"', 'name="a" line="3"')], 0, "a a!"],
  ["namesakes under Vitest", "junit", [`<testsuites name="vitest tests">${junit("a! a")}</testsuites>`], 0, "a a!"],
  ["namesakes that pass", "junit", [junit("a a b! b")], 0, "a a b~"],
  ["pytest's empty tries", "junit", [named("pytest", "a a b b b! c")], 1, "a~ b! c"],
  ["flakyFailure", "junit", [surefire("<flakyFailure/>")], 0, "a~"],
  ["flakyError", "junit", [surefire("<flakyError/>")], 0, "a~"],
  ["rerunFailure", "junit", [surefire("<failure/><rerunFailure/>")], 1, "a!"],
  ["gotestsum's subtests", "junit", [gotestsum("T! T/a! T/b! U T T/a T T/b")], 0, "T/a~ T/b~ T~ U"],
  ["gotestsum, still red", "junit", [gotestsum("A! B! B! B! A C")], 1, "A~ B! C"],
  ["gotestsum with -count=2", "junit", [gotestsum("A! A B B")], 1, "A A! B B"],
  ["a second pass over two projects", "junit", ["a", "b!", "c", "a", "b", "c"].map(junit), 0, "a b~ c"],
  ["two settings, of which one fails", "junit", [junit("a! b"), junit("a b")], 1, "a a! b b"],
  ["two settings, which both fail", "junit", [junit("a! b"), junit("a! b")], 1, "a! a! b b"],
  ["a script that fails twice", "junit", [junit("a! b! c"), junit("a! b c")], 1, "a! b~ c", "pytest || pytest"],
  ["a retry, and then another setting", "junit", ["a! b", "a b", "a b"].map(junit), 0, "a a~ b b"],
  ["Go's retries", "go-json", [go("A! B! C") + go("A") + go("B!")], 1, "A~ B! C"],
  ["Go with -count=2", "go-json", [go("A! A")], 0, "A A!"],
  ["Go, twice", "go-json", [go("A!") + go("B", "q"), go("A") + go("B", "q")], 0, "A~ B"],
  ["TAP, twice", "tap", [tap("a! b") + tap("a b")], 0, "a~ b"],
  ["TAP's namesakes", "tap", [tap("a! a")], 0, "a a!"],
  ["Cargo, twice", "cargo", [cargo("a! b") + cargo("a b")], 0, "a~ b"],
  ["unittest, twice", "unittest", [unittest("FAIL") + unittest("ok")], 0, "m.T.a~"],
  ["a TRX file for each try", "trx", [trx("a! b"), trx("a")], 0, "a~ b"],
  ["Jest's count of tries", "jest-json", [jestTest({ invocations: 2 })], 0, "a~"],
  ["Jest's one try", "jest-json", [jestTest({ invocations: 1 })], 0, "a"],
  ["Vitest's earlier errors", "jest-json", [jestTest({ failureMessages: ["no"] })], 0, "a~"],
  ["a file that loads the second time", "jest-json", [jest({ status: "failed" }), jestTest({})], 0, "a~"],
])("retries: %s", (_, format, texts, exitCode, expected, run) => {
  const marks = { passed: "", failed: "!", skipped: "?" };
  const found = decodeTests(read(format, texts, exitCode, run).tests.list).map(
    ({ name, status, flaky }) => name.split(" > ").at(-1) + (flaky ? "~" : marks[status]),
  );
  expect(found.sort().join(" ")).toBe(expected);
});

test("CTest's failed tries are read from its output", () => {
  const output = "1/2 Test #1: a ......***Failed    0.01 sec\n    Test #1: a ......   Passed    0.01 sec\n";
  const { notes } = read("junit", [junit("a b")], 0, "ctest --repeat until-pass:2", output);
  expect(notes).toEqual(["Flaky, and passed only on a retry: `a`."]);
});

test("of many failures, the output names some and counts all", () => {
  const { notes } = read("tap", [tap(Array.from({ length: 600 }, (_, index) => `t${index}!`).join(" "))], 1);
  expect([notes.length, notes.at(-1)]).toEqual([51, "600 tests failed in all."]);
});

test("a script that runs its tests again passes as flaky, and no test looks lost once it is steady", async () => {
  const tests = `const { test } = require("node:test");
test("holds", () => {});
test("wavers", () => require("./calc.js"));`;
  const failsOnce = 'const fs = require("fs"); if (!fs.existsSync("seen")) { fs.mkdirSync("seen"); throw 1; }';
  const scripts = { test: "node --test a.test.js || node --test a.test.js" };
  const files = { "package.json": JSON.stringify({ scripts }), "a.test.js": tests, "calc.js": failsOnce };
  const repository = await gatedRepository(files, { setup: null });
  expect(repository.policy.gates[0].report).toMatchObject({ ...captured("npm test"), retries: true });
  expect((await repository.round()).verdict("test")).toMatchObject({
    result: "passed",
    flaky: true,
    tests: { passed: 2, failed: 0 },
    printed: expect.stringContaining("passed only on a retry: `a.test.js: wavers`"),
  });
  expect(await repository.change({ "calc.js": "" })).toMatchObject({ broken: [], weakened: [], addsTests: false });
});
