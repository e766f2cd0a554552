import type { Report } from "../../orchestrator/core/model/gate.ts";
import type { TestResult } from "./test-list.ts";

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

export const formats: Record<Report["format"], () => Promise<Format>> = {
  junit: async () => ({ parse: (await import("./junit.ts")).parseJunit }),
  "jest-json": async () => ({ parse: (await import("./jest-json.ts")).parseJestJson }),
  tap: async () => printed((await import("./tap.ts")).tapReader),
  cargo: async () => printed((await import("./cargo.ts")).cargoReader),
  unittest: async () => printed((await import("./unittest.ts")).unittestReader),
  "go-json": async () => {
    const { goReader, readableGoOutput } = await import("./go-json.ts");
    return { ...printed(goReader), readable: readableGoOutput };
  },
};

function printed(lines: () => LineReader): Format {
  const parse = (text: string): TestResult[] => {
    const reader = lines();
    for (const line of text.split(/\r?\n/)) reader.read(line);
    return reader.end();
  };
  return { lines, parse };
}
