import { Parser, type Result } from "tap-parser";
import type { TestResult } from "../test-results.ts";
import { type LineReader, printedFormat, type ReportFormat } from "./format.ts";

export const tap: ReportFormat = printedFormat(() => tapReader(true));

/** node-tap's streams are its files and tests. Their assertions are left out, since those names hold computed values. */
export const nodeTap: ReportFormat = {
  parse: (text: string): TestResult[] =>
    printedFormat(() => tapReader(false))
      .parse(text)
      .map((test) => {
        const [file = "", ...names] = test.name.split(" > ");
        return { ...test, file, name: names.join(" > ") || file };
      }),
};

function tapReader(withAssertions: boolean): LineReader {
  const runs: TestResult[][] = [];
  let tests: TestResult[] = [];
  let parser: Parser | undefined;

  const listen = (stream: Parser, suites: string[]): Parser => {
    let hasChildren = false;
    let isSubtest = false;
    stream.on("child", (child: Parser) => {
      const before = tests.length;
      listen(child, [...suites, child.name]);
      child.on("complete", () => {
        hasChildren = tests.length > before;
        isSubtest = true;
      });
    });
    stream.on("assert", (result: Result) => {
      // A suite's own line only repeats its tests' results, unless it failed.
      const isTest = withAssertions || isSubtest || suites.length === 0 || result.skip || result.todo;
      if (isTest && (!hasChildren || !result.ok)) tests.push(toTestResult(result, suites, hasChildren));
      hasChildren = false;
      isSubtest = false;
    });
    return stream;
  };

  return {
    read(line: string): void {
      // A script may run several streams in turn, and a parser stops at the end of one.
      if (!parser || /^TAP version \d+$/.test(line)) {
        parser?.end();
        tests = [];
        runs.push(tests);
        parser = listen(new Parser(), []);
      }
      parser.write(`${line}\n`);
    },
    end(): TestResult[][] {
      parser?.end();
      return runs;
    },
  };
}

function toTestResult({ name, ok, skip, todo, diag }: Result, suites: string[], isSuite: boolean): TestResult {
  const details: unknown[] = [diag?.error ?? diag?.message, diag?.location, diag?.stack];
  return {
    name: [...suites, name].join(" > "),
    title: name,
    status: skip || todo ? "skipped" : ok ? "passed" : "failed",
    message: ok ? undefined : details.filter((detail) => typeof detail === "string").join("\n"),
    whole: isSuite || /"(?:before|after) (?:all|each)" hook|^\S+\.[cm]?[jt]s$/.test(name) || undefined,
  };
}
