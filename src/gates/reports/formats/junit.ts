import { XMLParser } from "fast-xml-parser";
import * as z from "zod";
import type { TestResult } from "../test-results.ts";
import type { ReportFormat } from "./format.ts";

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
  skipped: z.array(z.unknown()).optional(),
});
const Suite = z.object({
  "@name": z.string().optional(),
  "@file": z.string().optional(),
  testsuites: z.array(z.unknown()).optional(),
  testsuite: z.array(z.unknown()).optional(),
  testcase: z.array(z.unknown()).optional(),
});

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  parseTagValue: false,
  // Entities are decoded below: the parser would expand those that the document defines, and gives up on a long report.
  processEntities: false,
  stopNodes: ["*.system-out", "*.system-err"],
  isArray: (_name: string, _path: unknown, _isLeaf: boolean, isAttribute: boolean): boolean => !isAttribute,
});

function parseJunit(text: string): TestResult[] {
  const root = Suite.parse(parser.parse(text));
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
  const title = decodeEntities(test["@name"]);
  // Node's runner gives every test the class `test`, and tells them apart by their suites.
  const scope = ["", "test"].includes(test["@classname"]) ? suites : [test["@classname"]];
  const file = test["@file"] ?? suiteFile ?? scope.find((name) => sourceFile.test(name));
  const [problem] = [...(test.failure ?? []), ...(test.error ?? [])];
  const skipped = test.skipped !== undefined || /^(?:skipped|disabled|notrun)$/.test(test["@status"] ?? "");
  const message = typeof problem === "object" ? problem["#text"] || problem["@message"] : problem;
  return {
    name: [...scope.filter((name) => name !== file).map(decodeEntities), title].join(" > "),
    title: title.split(" > ").at(-1),
    status: skipped ? "skipped" : problem === undefined ? "passed" : "failed",
    file: file && decodeEntities(file),
    line: Number(test["@line"]) || undefined,
    message: message && decodeEntities(message),
    whole: sourceFile.test(title) || (test.error !== undefined && test["@classname"] === "") || undefined,
  };
}

const sourceFile = /^\S+\.(?:[cm]?[jt]sx?|py|rb|sh)$/;
const entities = new Map(Object.entries({ lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" }));

function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,6}|x[0-9a-f]{1,5})|(\w+));/gi, (entity, code?: string, name?: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (entities.get(name ?? "") ?? entity),
  );
}
