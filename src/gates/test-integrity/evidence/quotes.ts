// Short quotations of failures and edits, for notices.
import { stripVTControlCharacters } from "node:util";
import { compact } from "../../../util/lists.ts";
import { clip, inlineCode } from "../../../util/text.ts";
import { type TestResult, unmatched } from "../../reports/test-results.ts";

const maxQuoteBytes = 160;
const maxLineLength = 500;
const failure = /\b(?:not ok|FAIL\w*|ERROR|error|panicked|[Ee]xpected|\w*Error|\w*Exception)\b|[✖✗]/;
/** Stack frames, the source around them, and what runners print around a failure. */
const noise = /^(?:at |throw |--- FAIL|\[divisi\]|npm |make(?:\[\d+\])?: |[>$] )/;
/** The fields that TAP and Node print around a failure's message. */
const tapNoise =
  /^(?:---$|\.\.\.$|(?:duration_ms|type|location|failureType|generatedMessage|code|name): |(?:error|stack): [|>]-?$)/;
const threshold = /threshold|not reached|fail.under|below|does not meet/i;

/** The end of a long name says the most. */
export function shortName({ name }: TestResult): string {
  return name.length > 80 ? `…${name.slice(-80)}` : name;
}

export function quoteMessage({ message = "" }: TestResult): string {
  // pytest shows the test's source first, and marks the failure with an E.
  return quoteFrom(outputLines(message), (line) => line.startsWith("E "));
}

/** A gate's first failing lines, or else its last. */
export function quoteOutput(output: string): string {
  const lines = outputLines(output);
  return quoteFrom(lines.some(isFailure) ? lines : lines.slice(-2), isFailure);
}

/** Whether a gate that has no report failed for too little coverage, and nothing else. */
export function failsOnlyCoverage(output: string): boolean {
  const lines = outputLines(output);
  return lines.some(isThreshold) && !lines.some(isFailure);
}

/** The first lines that an edit removed and added. */
export function quoteEdit(before: string | null, after: string | null): string {
  if (after === null) return "was deleted";
  if (before === null) return "was added";
  const [was, is] = [nonEmptyLines(before), nonEmptyLines(after)];
  const [lost, gained] = [unmatched(was, is, String), unmatched(is, was, String)];
  const parts = compact([lost.length > 0 && `lost ${quote(lost)}`, gained.length > 0 && `gained ${quote(gained)}`]);
  return after.includes("\0") || parts.length === 0 ? "changed" : parts.join(" and ");
}

function isThreshold(line: string): boolean {
  return /coverage/i.test(line) && threshold.test(line);
}

function isFailure(line: string): boolean {
  return failure.test(line) && !isThreshold(line);
}

function outputLines(text: string): string[] {
  return nonEmptyLines(stripVTControlCharacters(text))
    .map((line) => line.slice(0, maxLineLength))
    .filter((line) => !noise.test(line) && !tapNoise.test(line));
}

function nonEmptyLines(text: string): string[] {
  return compact(text.split("\n").map((line) => line.trim()));
}

function quoteFrom(lines: string[], isStart: (line: string) => boolean): string {
  return quote(lines.slice(Math.max(0, lines.findIndex(isStart))));
}

function quote(lines: string[]): string {
  return inlineCode(clip(lines.slice(0, 3).join(" ").replace(/\s+/g, " "), maxQuoteBytes, "…"));
}
