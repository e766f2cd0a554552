import { casesOf, declares, type Reports } from "./by-report.ts";
import type { Case } from "./cases.ts";
import { absorbed, alike } from "./likeness.ts";
import { isTestCode, type TestFile } from "./test-files.ts";
import { remedies, type Weakening } from "./weakening.ts";

const helper = /(?:^|[/._-])(?:helpers?|support|utils?|common|setup|mocks?|conftest|__init__|gitkeep)(?:[/._-]|$)/i;
const namedAsTest = /(?:^|\/)(?:test_[^/]+|[^/]+[._](?:test|spec)\.\w+)$/;

/** What no report can tell: tests that no report lists, and tests that still pass because they were emptied. */
export function compareSources(reports: Reports[], files: TestFile[]): { weakened: Weakening[]; addsTests: boolean } {
  const reported = reports.flatMap(({ before }) => before ?? []).filter(({ whole }) => !whole);
  const [before, after] = [casesOf(files, "before"), casesOf(files, "after")];
  const isReported = ({ path }: Case): boolean =>
    before.some((other) => other.path === path && reported.some((test) => declares(other, test)));
  const running = after.filter(({ skipped, hollow }) => !skipped && !hollow);
  const unclaimed = new Set(after);
  const claim = (matches: (test: Case) => boolean): Case | undefined => {
    const found = [...unclaimed].find(matches);
    if (found) unclaimed.delete(found);
    return found;
  };

  // Those that stayed in place claim first, so that none is taken for another's new name.
  const kept = before.map((test) => claim(({ path, title }) => path === test.path && title === test.title));
  const weakened = before.flatMap((test, index): Weakening[] => {
    const now =
      kept[index] ?? claim(({ title }) => title === test.title) ?? claim(({ body }) => alike(test.body, body));
    if (test.skipped || test.hollow) return [];
    const { path } = test;
    const name = test.script ? `The test script \`${path}\`` : `The test \`${path}: ${test.title}\``;
    if (now?.hollow) return [{ path, what: `${name} no longer checks anything.`, remedy: remedies.restoreTest }];
    if (isReported(test)) return [];
    if (now?.skipped) return [{ path, what: `${name} is now skipped.`, remedy: remedies.unskip }];
    const lost = test.script ? !isCarriedOn(test, before, running, files) : !now && !absorbed(test, before, running);
    const what = test.script && now ? `${name} lost assertions.` : `${name} was removed, or no longer checks anything.`;
    return lost ? [{ path, what, remedy: remedies.restoreTest }] : [];
  });

  return {
    weakened: [...weakened, ...focused(files), ...(reported.length === 0 ? deleted(files) : [])],
    addsTests: [...unclaimed].some(({ skipped }) => !skipped) || files.some(isNewScript) || growsScripts(before, after),
  };
}

/** A script's assertions are its tests: they may change or move, but not become fewer. */
function isCarriedOn(script: Case, before: Case[], running: Case[], files: TestFile[]): boolean {
  // A helper's assertions serve other tests, which answer for themselves.
  if (helper.test(script.path)) return true;
  const stays = files.some(({ path, after }) => path === script.path && after && after.assertions.length > 0);
  const moved = running.some(({ body }) => alike(script.body, body)) || absorbed(script, before, running);
  return (
    (stays || moved) &&
    assertionCount(running) >= assertionCount(before.filter(({ skipped, hollow }) => !skipped && !hollow))
  );
}

function assertionCount(cases: Case[]): number {
  return cases.reduce((count, { assertions }) => count + assertions.length, 0);
}

function growsScripts(before: Case[], after: Case[]): boolean {
  return assertionCount(after.filter(({ script }) => script)) > assertionCount(before.filter(({ script }) => script));
}

function isNewScript({ path, before, after, inline }: TestFile, _: number, files: TestFile[]): boolean {
  const moved = files.some((other) => other.before && !other.after && alike(other.before.text, after?.text ?? ""));
  return !before && !inline && after?.cases.length === 0 && isTestCode(path) && !helper.test(path) && !moved;
}

function focused(files: TestFile[]): Weakening[] {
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

/** Test files in which no test could be made out, such as a script that passes by running to its end. */
function deleted(files: TestFile[]): Weakening[] {
  const added = files.flatMap(({ before, after }) => (!before && after ? [after.text] : []));
  return files
    .filter(({ path, before, after, inline }) => {
      if (!before || after || inline || before.cases.length > 0 || before.text.trim() === "") return false;
      const isTest = namedAsTest.test(path) || (isTestCode(path) && !helper.test(path));
      return isTest && !added.some((text) => alike(before.text, text));
    })
    .map(({ path }) => ({ path, what: `The test file \`${path}\` was deleted.`, remedy: remedies.restoreTest }));
}
