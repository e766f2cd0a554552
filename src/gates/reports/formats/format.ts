import { stripVTControlCharacters } from "node:util";
import type { TestResult } from "../test-results.ts";

export interface ReportFormat {
  /** Throws when the text is not such a report. */
  parse(text: string): TestResult[];
  /** The same tests, for a format in which one text can hold several runs. */
  runs?(text: string): TestRun[];
  /** The runner prints it, and writes no file. */
  isPrinted?: boolean;
  /** Turns machine-readable output into text for people. */
  readable?(output: string): string;
}

/** What one start of a runner reported. Two entries with one name in it are never tries of one test. */
export interface TestRun {
  tests: TestResult[];
  /** Its tests only share their names with earlier failures, and may be other tests. */
  ambiguous?: boolean;
}

export interface LineReader {
  read(line: string): void;
  /** The tests of each run. */
  end(): TestResult[][];
}

/** A format that the test runner prints line by line. */
export function printedFormat(newReader: () => LineReader): ReportFormat {
  const read = (text: string): TestResult[][] => {
    const reader = newReader();
    for (const line of text.split(/\r?\n/)) reader.read(stripVTControlCharacters(line));
    return reader.end();
  };
  return {
    isPrinted: true,
    parse: (text: string): TestResult[] => read(text).flat(),
    runs: (text: string): TestRun[] => read(text).map((tests) => ({ tests })),
  };
}
