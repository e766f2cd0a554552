import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { GateReport } from "../../../orchestrator/core/model/gate.ts";
import { programsFolder } from "../../../util/package.ts";
import type { Worktree } from "../../../worktrees/worktree.ts";
import type { ReportFormat } from "../formats/format.ts";
import { readableGoOutput } from "../formats/go-json.ts";
import { formats } from "../formats/index.ts";
import { nodeTap } from "../formats/tap.ts";
import { TestResult } from "../test-results.ts";

/**
 * Runs a script so that the test runners of Node, Bun, Go and Cargo leave a report, however deep in it they start.
 * Each run of one writes `ID.FORMAT` to `$DIVISI_REPORTS`, and its working directory to `ID`.
 */
export function captured(script: string): GateReport & { command: string } {
  return { format: "captured", command: `. "$DIVISI_REPORTS/capture.sh" && ${script}` };
}

/** By the file's extension. */
export const capturedFormats: Record<string, ReportFormat> = {
  ...formats,
  report: formats["jest-json"],
  "node-tap": nodeTap,
  results: { parse: (text: string): TestResult[] => z.array(TestResult).parse(JSON.parse(text)) },
  problem: {
    parse(text: string): never {
      throw new Error(text);
    },
  },
};

/** Jest and Vitest say where their report went, and that random path would make two equal failures look different. */
export function readableCapture(output: string): string {
  const lines = readableGoOutput(output).split(/(?<=\n)/);
  return lines.filter((line) => !(line.includes("written to") && line.includes(".jest-json"))).join("");
}

/** The last release's commands name this file themselves. */
export const nodeReporter = "node-reporter.mjs";

/** Copies what a capture needs to `folder`, in the worktree's temporary directory. */
export async function prepareCapture(worktree: Worktree, folder: string): Promise<void> {
  const paths = ["capture.sh", "shim.sh", nodeReporter, "node_modules/runners.cjs"];
  for (const path of paths) {
    await worktree.write("tmp", `${folder}/${path}`, await readFile(join(programsFolder, path.replace(/.*\//, ""))));
  }
}
