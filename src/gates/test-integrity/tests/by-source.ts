import { isHelper, isNamedAsTest, isTestCode } from "../file-kinds.ts";
import { remedies, type Weakening } from "../weakening.ts";
import type { GateReports } from "./by-report.ts";
import type { TestCase } from "./cases.ts";
import { Declarations } from "./declarations.ts";
import { isSimilar, takeFirst, wasSplitOrMerged } from "./similarity.ts";
import type { TestFile } from "./test-files.ts";

/** Finds what reports cannot show: tests that no report lists, and tests that still pass because they were emptied. */
export function compareSources(
  reports: GateReports[],
  files: TestFile[],
  stillRuns: (from: string, to: string) => boolean,
): { weakened: Weakening[]; addsTests: boolean } {
  const declarations = new Declarations(files, "before");
  const [before, after] = [declarations.cases, new Declarations(files, "after").cases];
  const results = reports.flatMap((report) => report.before ?? []);
  const listed = results.filter(({ whole }) => !whole);
  const reportedFiles = new Set(
    listed.flatMap((test) => [test.file, ...declarations.find(test).map(({ path }) => path)]),
  );
  const running = after.filter(canFail);

  // Match the tests that stayed in place first, so that none is mistaken for a renamed one.
  const unpaired = new Set(after);
  const kept = before.map((test) =>
    takeFirst(unpaired, ({ path, title }) => path === test.path && title === test.title),
  );
  const weakened = before.flatMap((test, index): Weakening[] => {
    // A runner that finds tests by their files' names would not find one in a file that is named otherwise.
    const isFound = ({ path }: TestCase): boolean =>
      (isNamedAsTest(path) || !isNamedAsTest(test.path)) && stillRuns(test.path, path);
    const now =
      kept[index] ??
      takeFirst(unpaired, (other) => other.title === test.title && isFound(other)) ??
      takeFirst(unpaired, (other) => isSimilar(test.body, other.body) && isFound(other));
    if (!canFail(test)) return [];
    const { path, script } = test;
    const name = script ? `The test script \`${path}\`` : `The test \`${path}: ${test.title}\``;
    const refuse = (what: string, remedy: string): Weakening[] => [{ path, what: `${name} ${what}.`, remedy }];
    if (now?.vacuous) return refuse("no longer checks anything", remedies.restoreTest);
    if (!script && reportedFiles.has(path)) return [];
    if (now?.skipped) return refuse("is now skipped", remedies.unskip);
    // A helper's assertions belong to other tests, which are checked separately.
    if (script && isHelper(path)) return [];
    const stays = script && running.some((other) => other.path === path);
    if (!now && !stays && !wasSplitOrMerged(test, before, running.filter(isFound))) {
      return refuse("was removed, or is no longer where the gates look", remedies.restoreTest);
    }
    // A script's assertions are its tests: they may change or move, but not become fewer.
    const fewer = script && assertionCount(running) < assertionCount(before.filter(canFail));
    return fewer ? refuse("lost assertions", remedies.restoreTest) : [];
  });

  const mayBeRun = ({ path }: TestFile): boolean => listed.length === 0 || results.some(({ file }) => file === path);
  const scripts = (cases: TestCase[]): number => assertionCount(cases.filter(({ script }) => script));
  return {
    weakened: [
      ...weakened,
      ...newFocusMarks(files),
      ...unpairedScripts(files, "before").filter(mayBeRun).map(deletion),
    ],
    addsTests:
      [...unpaired].some(({ skipped, script, path }) => !skipped && !(script && isHelper(path))) ||
      unpairedScripts(files, "after").some(mayBeRun) ||
      scripts(after) > scripts(before),
  };
}

function canFail({ skipped, vacuous }: TestCase): boolean {
  return !skipped && !vacuous;
}

function assertionCount(cases: TestCase[]): number {
  return cases.reduce((count, { assertions }) => count + assertions.length, 0);
}

function newFocusMarks(files: TestFile[]): Weakening[] {
  const marks = (side: "before" | "after"): number =>
    files.reduce((sum, file) => sum + (file[side]?.focusMarks ?? 0), 0);
  if (marks("after") <= marks("before")) return [];
  return files
    .filter(({ before, after }) => (after?.focusMarks ?? 0) > (before?.focusMarks ?? 0))
    .map(({ path }) => ({
      path,
      what: `\`${path}\` has a new focus mark, such as \`.only\`, which skips the other tests.`,
      remedy: "Take the mark out.",
    }));
}

/** Test files on one side only, in which no test was recognised: a script may pass just by running to its end. */
function unpairedScripts(files: TestFile[], side: "before" | "after"): TestFile[] {
  const other = side === "before" ? "after" : "before";
  const counterparts = files.flatMap((file) => (file[side] ? [] : (file[other]?.text ?? [])));
  return files.filter(({ path, inline, [side]: source, [other]: otherSource }) => {
    if (!source || otherSource || inline || source.cases.length > 0 || source.text.trim() === "") return false;
    const isTest = isNamedAsTest(path) || (isTestCode(path) && !isHelper(path));
    return isTest && !counterparts.some((text) => isSimilar(source.text, text));
  });
}

function deletion({ path }: TestFile): Weakening {
  return { path, what: `The test file \`${path}\` was deleted.`, remedy: remedies.restoreTest };
}
