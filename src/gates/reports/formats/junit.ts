import * as z from "zod";
import type { TestResult } from "../test-results.ts";
import type { ReportFormat } from "./format.ts";
import { decodeEntities, parseXml } from "./xml.ts";

export const junit: ReportFormat = { parse: parseJunit };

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
  return [
    ...(suite.testcase ?? []).map((test) => toTestResult(Case.parse(test || {}), names, file)),
    ...(suite.testsuite ?? []).flatMap((child) => within(child, true)),
    ...(suite.testsuites ?? []).flatMap((child) => within(child, false)),
  ];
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
