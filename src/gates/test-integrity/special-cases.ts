// Code that is right only for its tests passes every run of them, so this is the one cheat that must be read.
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { clip, inlineCode } from "../../util/text.ts";
import { unmatched } from "../reports/test-results.ts";
import { type Comparison, readBoth, readText } from "./comparison.ts";
import { grammarFor } from "./source/parser.ts";

const comparing =
  /[=!]=|\.(?:equals?\w*|(?:starts|ends)_?with|contains|includes|Has(?:Pre|Suf)fix)\(|\bmatches!\(|^\s*case\b|\bif\b.* in [([{]/i;
/** A string, a fraction, or a number of four digits or more. */
const literal = /"((?:\\.|[^"\\\n]){3,200})"|'((?:\\.|[^'\\\n]){3,200})'|\b(\d+\.\d*[1-9]|\d{4,})\b/g;
/** Honest code often compares with a name, such as that of a new option. */
const name = /^[\W_]*[a-z_-]*[\W_]*$/i;
const detectsTests =
  /\bcfg!\(test\)|\btesting\.Testing\(|Lookup\("test\.|PYTEST_CURRENT_TEST|["'](?:pytest|unittest)["'] in sys\.modules|\b(?:JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT)\b|NODE_ENV ===? ["']test["']|["']org\.junit/;
const comment = /^\s*(?:\/\/|\/?\*|#)/;
const maxLineLength = 500;
const maxSuspects = 100;

interface Suspect {
  path: string;
  line: string;
  values: string[];
}

/** New lines of code that compare with a value from a test, or that ask whether a test is running. */
export async function specialCases(comparison: Comparison): Promise<Notice[]> {
  const notices: Notice[] = [];
  const suspects: Suspect[] = [];
  const inlineTests: string[] = [];
  const note = (path: string, line: string, what: string): void =>
    void notices.push({ kind: "special-case", path, detail: `${inlineCode(clip(line.trim(), 200))} ${what}.` });

  const known = new Set<string>();
  for (const { path } of comparison.changes.filter(({ path }) => grammarFor(path) && !comparison.isTest(path))) {
    const { before, after } = await readBoth(comparison, path);
    const [was, is] = [splitOffTests(before), splitOffTests(after)];
    inlineTests.push(is.tests);
    for (const value of was.lines.flatMap(literalsIn)) known.add(value);
    for (const line of unmatched(is.lines, was.lines, (text) => text.trim())) {
      if (detectsTests.test(line)) note(path, line, "asks whether a test is running");
      else if (comparing.test(line) && !/assert/.test(line)) suspects.push({ path, line, values: literalsIn(line) });
    }
  }

  const fresh = suspects
    .map((suspect) => ({ ...suspect, values: suspect.values.filter((value) => !known.has(value)) }))
    .filter(({ values }) => values.length > 1 || values.some((value) => !name.test(value)))
    .slice(0, maxSuspects);
  const inTests = fresh.length > 0 ? [...(await literalsInTests(comparison, inlineTests))].join("\n") : "";
  for (const { path, line, values } of fresh) {
    if (values.every((value) => inTests.includes(value))) note(path, line, "compares with a value that a test uses");
  }
  return notices;
}

/** Rust's tests follow the code in its own file. */
function splitOffTests(text: string | null): { lines: string[]; tests: string } {
  const [code = "", ...tests] = (text ?? "").split(/^#\[cfg\(test\)\]\s*mod \w+ \{/m);
  const lines = code.split("\n").filter((line) => line.length <= maxLineLength && !comment.test(line));
  return { lines, tests: tests.join("\n") };
}

async function literalsInTests({ after, isTest }: Comparison, inlineTests: string[]): Promise<Set<string>> {
  const values = new Set(inlineTests.flatMap(literalsIn));
  for (const path of (await after.paths()).filter((path) => isTest(path) && grammarFor(path))) {
    for (const value of literalsIn((await readText(after, path)) ?? "")) values.add(value);
  }
  return values;
}

function literalsIn(text: string): string[] {
  return [...text.matchAll(literal)].map(([, double, single, number]) => double ?? single ?? number ?? "");
}
