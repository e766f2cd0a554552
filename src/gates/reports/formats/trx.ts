import * as z from "zod";
import type { TestResult } from "../test-results.ts";
import type { ReportFormat } from "./format.ts";
import { decodeEntities, parseXml } from "./xml.ts";

/** Visual Studio's test results, which `dotnet test --logger trx` writes. */
export const trx: ReportFormat = { parse: parseTrx };

/** The elements of one name. One with nothing in it is parsed as a string. */
function elements<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>[]> {
  return z.array(z.preprocess((element) => element || {}, z.object(shape))).default([]);
}

const text = z.array(z.string()).default([]);
const Document = z.object({
  TestRun: elements({
    Results: elements({
      UnitTestResult: elements({
        "@testId": z.string(),
        "@testName": z.string(),
        "@outcome": z.string().default("Error"),
        Output: elements({ ErrorInfo: elements({ Message: text, StackTrace: text }) }),
      }),
    }),
    TestDefinitions: elements({
      UnitTest: elements({ "@id": z.string(), TestMethod: elements({ "@className": z.string().default("") }) }),
    }),
  }),
});

function parseTrx(xml: string): TestResult[] {
  const [run] = Document.parse(parseXml(xml)).TestRun;
  if (!run) throw new Error("It is not a TRX file.");
  const definitions = run.TestDefinitions.flatMap(({ UnitTest }) => UnitTest);
  const classes = new Map(definitions.map((test) => [test["@id"], test.TestMethod[0]?.["@className"]]));
  return run.Results.flatMap(({ UnitTestResult }) => UnitTestResult).map((result) => {
    const scope = decodeEntities(classes.get(result["@testId"]) ?? "");
    // xUnit puts the class in a test's name. NUnit and MSTest do not.
    const shown = decodeEntities(result["@testName"]);
    const title = shown.startsWith(`${scope}.`) ? shown.slice(scope.length + 1) : shown;
    const error = result.Output[0]?.ErrorInfo[0];
    const status = statusOf(result["@outcome"]);
    const message = status === "failed" && error ? [...error.Message, ...error.StackTrace].join("\n") : undefined;
    return { name: scope ? `${scope} > ${title}` : title, title, status, message: message && decodeEntities(message) };
  });
}

function statusOf(outcome: string): TestResult["status"] {
  if (/^(?:Passed|Completed|Warning)/.test(outcome)) return "passed";
  return /^(?:NotExecuted|NotRunnable|Inconclusive|Pending)$/.test(outcome) ? "skipped" : "failed";
}
