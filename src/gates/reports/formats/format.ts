import { stripVTControlCharacters } from "node:util";
import type { TestResult } from "../test-results.ts";

export interface ReportFormat {
  /** Throws when the text is not such a report. */
  parse(text: string): TestResult[];
  /** For a format that a runner prints. Lines are parsed as they arrive, since the stored output may be truncated. */
  lines?(): LineReader;
  /** Turns machine-readable output into text for people. */
  readable?(output: string): string;
}

export interface LineReader {
  read(line: string): void;
  end(): TestResult[];
}

/** A format that the test runner prints line by line. */
export function printedFormat(lines: () => LineReader): ReportFormat {
  const parse = (text: string): TestResult[] => {
    const reader = lines();
    for (const line of text.split(/\r?\n/)) reader.read(stripVTControlCharacters(line));
    return reader.end();
  };
  return { lines, parse };
}
