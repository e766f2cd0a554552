import * as z from "zod";
import { type TestResult, testKey } from "../test-results.ts";
import type { ReportFormat, TestRun } from "./format.ts";
import { decodeEntities, parseXml } from "./xml.ts";

export const junit: ReportFormat = { parse: parseJunit, runs: splitTries };

const Detail = z.union([z.string(), z.object({ "@message": z.string().optional(), "#text": z.string().optional() })]);
const Case = z.object({
  "@name": z.string().default(""),
  "@classname": z.string().default(""),
  "@file": z.string().optional(),
  "@line": z.string().optional(),
  "@status": z.string().optional(),
  failure: z.array(Detail).optional(),
  error: z.array(Detail).optional(),
  skipped: z.array(Detail).optional(),
  flakyFailure: z.unknown().optional(),
  flakyError: z.unknown().optional(),
});
const Suite = z.object({
  "@name": z.string().optional(),
  "@file": z.string().optional(),
  testsuites: z.array(z.unknown()).optional(),
  testsuite: z.array(z.unknown()).optional(),
  testcase: z.array(z.unknown()).optional(),
});

function parseJunit(text: string): TestResult[] {
  const root = Suite.parse(parseXml(text));
  if (!root.testsuites && !root.testsuite) throw new Error("It is not JUnit XML.");
  return collectTests(root, [], undefined);
}

function collectTests(suite: z.infer<typeof Suite>, names: string[], file: string | undefined): TestResult[] {
  const within = (child: unknown, named: boolean): TestResult[] => {
    // An element with nothing in it is parsed as a string.
    const inner = Suite.parse(child || {});
    const name = named ? inner["@name"] : undefined;
    return collectTests(inner, name ? [...names, name] : names, inner["@file"] ?? file);
  };
  const tests = (suite.testcase ?? []).map((test) => toTestResult(Case.parse(test || {}), names, file));
  const isPytest = suite["@name"] === "pytest" || tests.some((test) => test.file?.endsWith(".py"));
  return [
    ...(isPytest ? withoutEmptyTries(tests) : tests),
    ...(suite.testsuite ?? []).flatMap((child) => within(child, true)),
    ...(suite.testsuites ?? []).flatMap((child) => within(child, false)),
  ];
}

/** Under pytest's plugins for retries, each try that failed is an empty entry, which looks like a pass. */
function withoutEmptyTries(tests: TestResult[]): TestResult[] {
  const last = new Map(tests.map((test) => [testKey(test), test]));
  return tests.filter((test) => {
    const final = last.get(testKey(test)) ?? test;
    if (final === test || test.status !== "passed") return true;
    if (final.status === "passed") final.flaky = true;
    return false;
  });
}

/** Node, Bun, Jest, Vitest and Mocha write one entry for each test, and let two tests share a name. */
const oneEntryForEachTest = /<testsuites name="(?:bun test|jest tests|vitest tests|Mocha Tests)"|<!-- duration_ms /;

/** gotestsum, Gradle and others write an entry for each try. The second tries make a second run, and so on. */
function splitTries(text: string): TestRun[] {
  const tests = parseJunit(text);
  const isGo = text.includes('<property name="go.version"');
  if (oneEntryForEachTest.test(text) || (isGo && repeatsEveryTest(tests))) return [{ tests }];

  const runs: TestRun[] = [];
  const tries = new Map<string, number>();
  for (const test of tests) {
    const key = `${testKey(test)}\n${test.line}`;
    const earlier = tries.get(key) ?? 0;
    if (earlier > 0 || test.status === "failed") tries.set(key, earlier + 1);
    // Go allows no two tests with one name.
    runs[earlier] ??= { tests: [], ambiguous: earlier > 0 && !isGo };
    runs[earlier].tests.push(test);
  }
  return runs;
}

/** As `go test -count=2` does. A retry repeats no top-level test that never failed. */
function repeatsEveryTest(tests: TestResult[]): boolean {
  const failed = new Set(tests.filter(({ status }) => status === "failed").map(testKey));
  const steady = tests.filter((test) => !failed.has(testKey(test)) && !test.title?.includes("/")).map(testKey);
  return new Set(steady).size < steady.length;
}

function toTestResult(test: z.infer<typeof Case>, suites: string[], suiteFile: string | undefined): TestResult {
  const title = stableName(test["@name"]);
  // Node's runner gives every test the class `test`, and tells them apart by their suites.
  const classes = ["", "test"].includes(test["@classname"]) ? suites : [test["@classname"]];
  // CTest repeats a test's name as its class.
  const scope = test["@status"] && test["@classname"] === test["@name"] ? [] : classes;
  const file = test["@file"] ?? suiteFile ?? scope.find((name) => sourceFile.test(name));
  // CTest fails a test whose program is missing, and yet reports it as skipped.
  const unbuilt = test.skipped?.find((detail) => messageOf(detail) === "Unable to find executable");
  const problem = test.failure?.[0] ?? test.error?.[0] ?? unbuilt;
  const skipped = test.skipped !== undefined || /^(?:skipped|disabled|notrun)$/.test(test["@status"] ?? "");
  const status = skipped && !unbuilt ? "skipped" : problem === undefined ? "passed" : "failed";
  const message = messageOf(problem);
  const isOutsideTests = problem !== undefined && classFailure.test(title);
  return {
    name: [...scope.filter((name) => name !== file).map(stableName), title].join(" > "),
    // Gradle adds `()` to the name of a method.
    title: title
      .split(" > ")
      .at(-1)
      ?.replace(/^(\w+)\(\)$/, "$1"),
    status,
    file: file && decodeEntities(file),
    line: Number(test["@line"]) || undefined,
    message: message && decodeEntities(message),
    whole:
      sourceFile.test(title) || (test.error !== undefined && test["@classname"] === "") || isOutsideTests || undefined,
    flaky: (status === "passed" && (test.flakyFailure ?? test.flakyError) !== undefined) || undefined,
  };
}

function messageOf(detail: z.infer<typeof Detail> | undefined): string | undefined {
  return typeof detail === "object" ? detail["#text"] || detail["@message"] : detail;
}

/** Java and Ruby print an object with its address, which differs in every run. */
function stableName(name: string): string {
  return decodeEntities(name).replace(
    /(?<=[\w;])@[0-9a-f]{5,8}\b(?!\.\w)|(?<=Lambda)[$\d]*\/0x[0-9a-f]+|:0x[0-9a-f]{12,16}\b/g,
    "",
  );
}

const sourceFile = /^\S+\.(?:[cm]?[jt]sx?|py|rb|sh)$/;
/** What Surefire and Gradle call the failure of a whole class. */
const classFailure = /^(?:|initializationError|classMethod|executionError)$/;
