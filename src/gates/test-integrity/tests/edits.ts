// What a change does to the tests that stay: which of their expectations it rewrites, and whether it adds or edits any.
import { unmatched } from "../../reports/test-results.ts";
import { isHelper, isTestCode } from "../file-kinds.ts";
import type { TestSource } from "../source/read-tests.ts";
import { type Findings, quote } from "./findings.ts";
import { canFail, maxCandidates, type Pairing, shareIn, wordsOf } from "./pairing.ts";
import { diffFiles, type TestFile, unformatted } from "./test-files.ts";

const literal = /["'`]|\b(?:\d+|[tT]rue|[fF]alse)\b/;
const suiteHeading = /^\s*(?:describe|context|suite|class)\b/;
/** These can reach beyond their own file. */
const hook =
  /\bTestMain\b|\bfunc init\(|\bautouse\b|\bsetUpModule\b|^(?:before|after)(?:Each|All)?\(|^(?:global|globalThis|sys\.modules)\b/m;

/** Quotes each assertion that was rewritten or removed, or else a file's first changed line that may matter. */
export function noteChangedAssertions(files: TestFile[], findings: Findings): void {
  const { gone, added } = diffFiles(files, ({ assertions }) => assertions);
  for (const file of files) {
    const statements = gone.get(file.path);
    const candidates = (statements ? added.get(file.path) : file.added)?.toReversed() ?? [];
    const disabled = disabledAssertions(file, statements ?? []);
    for (const old of statements ?? changedLine(file)) {
      const now = disabled.has(old) ? undefined : takeClosest(old, candidates);
      const loss = disabled.has(old) ? "is still there, but can no longer fail" : "was removed";
      findings.note("changed-assertion", file.path, `${quote(old)} ${now ? `became ${quote(now)}` : loss}.`);
    }
    const inserted = !statements && file.gone.length === 0 && insertedInHelper(file);
    if (inserted) findings.note("changed-assertion", file.path, `${quote(inserted)} was added.`);
  }
}

/** Those whose text stays, but is now caught, unreachable or in a comment. */
function disabledAssertions({ after }: TestFile, gone: string[]): Set<string> {
  if (after?.syntax !== "parsed") return new Set();
  const live = after.assertions.join("\n");
  return new Set(gone.slice(0, maxCandidates).filter((old) => after.text.includes(old) && !live.includes(old)));
}

/** What a test expects may be in a table, a helper or a snapshot, far from any assertion. */
function changedLine({ path, before, after, gone }: TestFile): string[] {
  if (!before || (!after && isTestCode(path))) return [];
  const titles = before.cases.map(({ title }) => title);
  const holdsValue = (line: string): boolean => titles.length === 0 || (literal.test(line) && !suiteHeading.test(line));
  // A formatter may have joined or split the line.
  const joined = unformatted(after?.text ?? "");
  const isGone = (line: string): boolean => !isTestCode(path) || !joined.includes(unformatted(line));
  const lines = gone.filter(holdsValue).slice(0, 10 * maxCandidates);
  return lines.filter((line) => isGone(line) && !titles.some((title) => line.includes(title))).slice(0, 1);
}

/** The first new line, if it is inside a block that the helper already had. Beside new assertions, only a way out. */
function insertedInHelper({ before, after, added }: TestFile): string | undefined {
  const checksMore = (after?.assertions.length ?? 0) > (before?.assertions.length ?? 0);
  const first = added.find((line) => !checksMore || /\b(?:return|exit|try)\b/.test(line));
  const asserts = before?.syntax === "parsed" && before.cases.length === 0 && before.assertions.length > 0;
  return asserts && after && first && /^\s/.test(first) && !unformatted(before.text).includes(unformatted(first))
    ? first
    : undefined;
}

function takeClosest(old: string, candidates: string[]): string | undefined {
  const words = wordsOf(old);
  const shares = candidates.slice(-maxCandidates).map((candidate) => shareIn(words, wordsOf(candidate)));
  return candidates.splice(shares.lastIndexOf(Math.max(...shares)) - shares.length, 1)[0];
}

/** Whether there is a new test, assertion or row of a table that is worth running on the old code. */
export function addsTests(files: TestFile[], { added }: Pairing): boolean {
  const count = (source: TestSource | null): number => source?.assertions.length ?? 0;
  const idle = added.filter((test) => !canFail(test));
  const tested = files.filter(({ before, after, path }) => (before ?? after)?.cases.length || !isHelper(path));
  const growth = tested.reduce((sum, { before, after }) => sum + count(after) - count(before), 0);
  const addsRows = ({ before, gone, added }: TestFile): boolean =>
    Boolean(before?.cases.length) && gone.length === 0 && added.some((line) => literal.test(line));
  return added.some(canFail) || (idle.length === 0 && (growth > 0 || files.some(addsRows)));
}

/** Whether the parent's tests might do otherwise with the parent's test files than with these. */
export function editsTests({ path, before, after }: TestFile): boolean {
  if (!after) return true;
  if (!before?.text.trim() && after.syntax !== "unknown" && after.cases.length > 0) return hook.test(after.shared);
  if (!before) return true;
  if (!isTestCode(path) || after.syntax !== "parsed") return before.text !== after.text;
  const tests = ({ cases }: TestSource): string[] => cases.map(({ title, text }) => title + text);
  return (
    unformatted(before.shared) !== unformatted(after.shared) ||
    unmatched(tests(before), tests(after), unformatted).length > 0 ||
    [...wordsOf(before.imports)].some((word) => !after.imports.includes(word))
  );
}
