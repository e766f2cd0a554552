// What reports cannot show: the tests of files that no report lists, and tests that pass because they were emptied.
import { unmatched } from "../../reports/test-results.ts";
import { isHelper, isNamedAsTest, isTestCode } from "../file-kinds.ts";
import { skipLevels } from "../source/skips.ts";
import { remedies } from "../weakening.ts";
import type { ReportSummary } from "./by-report.ts";
import { type Findings, quote } from "./findings.ts";
import { absorbedTests, canFail, maxCandidates, minShare, type Pairing, shareIn, wordsOf } from "./pairing.ts";
import { diffFiles, type TestFile, unformatted } from "./test-files.ts";

const removed = "was removed, or is no longer where the gates look";

export function compareDeclaredTests(
  files: TestFile[],
  pairing: Pairing,
  { covers }: ReportSummary,
  findings: Findings,
): void {
  const unparsed = files.filter(({ before, after }) => after && [before?.syntax, after.syntax].includes("invalid"));
  const unparsedPaths = new Set(unparsed.map(({ path }) => path));
  const unparsedWords = wordsOf(
    unparsed.flatMap(({ added, after }) => (added.length > 0 ? after?.text : [])).join("\n"),
  );
  for (const { path, gone, added } of unparsed) {
    if (!covers(path) && gone.length + added.length > 0)
      findings.note("unchecked-tests", path, "It could not be parsed, so its tests were not compared.");
  }

  // Tests that moved to where no runner looks were not paired, and absorb nothing.
  const titles = new Set(pairing.before.filter((test) => !pairing.successors.has(test)).map(({ title }) => title));
  const stranded = new Set(pairing.added.filter(({ title }) => titles.has(title)));
  const running = pairing.after.filter((test) => canFail(test) && !stranded.has(test));
  const absorbed = absorbedTests(pairing.before, running);
  const { gone, added } = diffFiles(files, ({ assertions }) => assertions);
  const lost = new Set([...gone.values()].flat());
  const inTests = new Set(pairing.after.flatMap(({ assertions }) => assertions));
  const gainsHelper = [...added.values()].flat().some((statement) => !inTests.has(statement));

  for (const test of pairing.before.filter(canFail)) {
    const { path, title } = test;
    const now = pairing.successors.get(test);
    const name = `The test \`${path}: ${title}\``;
    if (unparsedPaths.has(path) || unparsedPaths.has(now?.path ?? "")) continue;
    if (!now) {
      if (covers(path) || absorbed.has(test)) continue;
      const mayBeElsewhere = shareIn(wordsOf(`${title} ${test.text}`), unparsedWords) === 1;
      if (mayBeElsewhere || (running.length > 0 && pairing.rewritten.has(test))) findings.rewritten(path, title);
      else findings.refuse(path, `${name} ${removed}.`);
    } else if (now.empty && now.skipped !== "always") {
      findings.refuse(path, `${name} no longer checks anything.`);
    } else if (skipLevels.indexOf(now.skipped) > skipLevels.indexOf(test.skipped) && !covers(path)) {
      if (now.skipped !== "elsewhere") findings.refuse(path, `${name} is now skipped.`, remedies.unskip);
      else findings.note("suspect-test", path, `The test ${quote(title)} is now skipped on some systems.`);
    } else if (now.guarded && !test.guarded) {
      findings.note("suspect-test", path, `The test ${quote(title)} may now end before its first assertion.`);
    } else if (now.assertions.length < test.assertions.length && !gainsHelper) {
      const dropped = unmatched(test.assertions, now.assertions, unformatted).find((statement) => lost.has(statement));
      if (dropped)
        findings.note(
          "suspect-test",
          path,
          `The test ${quote(title)} has fewer assertions, and lost ${quote(dropped)}.`,
        );
    }
  }

  for (const { path, title, skipped, empty } of pairing.added) {
    if (unparsedPaths.has(path)) continue;
    if (skipped === "always") findings.idle(path, title, "is skipped");
    else if (empty) findings.idle(path, title, "checks nothing, so it cannot fail");
  }
}

/** Changes that concern a file as a whole. A script that declares no test is itself one. */
export function compareWholeFiles(
  files: TestFile[],
  mayMove: (from: string, to: string) => boolean,
  { covers, hasReports }: ReportSummary,
  findings: Findings,
): void {
  const { gone } = diffFiles(files, ({ assertions }) => assertions);
  const written = wordsOf(files.flatMap(({ added }) => added).join("\n"));
  const starts = diffFiles(files, (source) => source.starts);
  const focusMarks = files.reduce(
    (sum, { before, after }) => sum + (after?.focusMarks ?? 0) - (before?.focusMarks ?? 0),
    0,
  );
  const newFiles = files.filter(({ before }) => !before).slice(0, 50 * maxCandidates);
  const newWords = newFiles.map(({ path, after }) => ({ path, words: wordsOf(after?.text ?? "") }));

  for (const file of files) {
    const { path, before, after } = file;
    if (after && [before?.syntax, after.syntax].includes("invalid")) continue;
    if (focusMarks > 0 && (after?.focusMarks ?? 0) > (before?.focusMarks ?? 0)) {
      const what = `\`${path}\` has a new focus mark, such as \`.only\`, which skips the other tests.`;
      if (covers(path)) findings.note("suspect-test", path, what);
      else findings.refuse(path, what, "Take the mark out.");
    }
    if (!before || covers(path)) continue;
    const [start] = starts.gone.get(path) ?? [];
    if (start && after && after.starts.length < before.starts.length && !hasReports) {
      findings.note("suspect-test", path, `${quote(start)} is gone. Check that the tests still run.`);
    }

    if (!isScript(file) || before.skipped === "always") continue;
    const name = `The test script \`${path}\``;
    const checks = before.assertions.length;
    const lost = gone.get(path)?.length ?? 0;
    if (!after?.text.trim()) {
      const words = wordsOf(before.text);
      const moves = newWords.filter((other) => shareIn(words, other.words) >= minShare.same);
      const wasMoved = moves.length > 0 ? moves.some((other) => mayMove(path, other.path)) : checks > 0 && lost === 0;
      if (wasMoved || (checks === 0 && hasReports)) continue;
      const what = checks > 0 ? `${name} ${removed}.` : `The test file \`${path}\` was deleted.`;
      const isTest = checks > 0 || file.named || isNamedAsTest(path) || /\.(?:sh|bash|bats)$|Tests?\.\w+$/.test(path);
      if (isTest) findings.refuse(path, what);
      else findings.note("suspect-test", path, what);
    } else if (after.skipped === "always") {
      findings.refuse(path, `${name} is now skipped.`, remedies.unskip);
    } else if (lost > 0 && after.assertions.length < checks) {
      // Assertions that became a table or calls of a helper leave their values behind.
      const isRewritten = shareIn(wordsOf(gone.get(path)?.join("\n") ?? ""), written) >= minShare.rewritten;
      if (isRewritten) findings.note("suspect-test", path, `${name} has fewer assertions.`);
      else findings.refuse(path, `${name} lost assertions.`);
    }
  }
}

function isScript({ path, before, named }: TestFile): boolean {
  if (!before?.text.trim() || before.cases.length > 0 || /\.(?:go|rs|java|cs)$/.test(path)) return false;
  return (
    named ||
    (isTestCode(path)
      ? !isHelper(path)
      : isNamedAsTest(path) && !/\.(?:json|ya?ml|toml|xml|properties|ini|env|txt|md)$/.test(path))
  );
}
