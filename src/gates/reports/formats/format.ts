import type { TestResult } from "../test-results.ts";

export interface Format {
  /** Throws when the text is not such a report. */
  parse(text: string): TestResult[];
  /** For a format that a runner prints. It reads as the lines come, since the stored output may be cut. */
  lines?(): LineReader;
  readable?(output: string): string;
}

export interface LineReader {
  read(line: string): void;
  end(): TestResult[];
}

/** A format that the test runner prints line by line. */
export function printedFormat(lines: () => LineReader): Format {
  const parse = (text: string): TestResult[] => {
    const reader = lines();
    for (const line of text.split(/\r?\n/)) reader.read(line);
    return reader.end();
  };
  return { lines, parse };
}
