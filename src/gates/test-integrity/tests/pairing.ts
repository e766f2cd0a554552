// Finds what became of each test that the changed files declared: kept, renamed, moved, split or merged.
import { groupBy } from "../../../util/lists.ts";
import { unmatched } from "../../reports/test-results.ts";
import type { TestCase } from "../source/read-tests.ts";
import { indexBy, type TestFile, unformatted } from "./test-files.ts";

export interface Pairing {
  before: TestCase[];
  after: TestCase[];
  successors: Map<TestCase, TestCase>;
  /** On both sides, the tests that kept their file, title and text. */
  untouched: Set<TestCase>;
  /** Tests that succeed none. */
  added: TestCase[];
  /** The tests and paths that lost much that the change wrote again in some form. The path "" stands for any. */
  rewritten: Set<TestCase | string>;
}

/** No test is compared with more than this many, so that time grows linearly. */
export const maxCandidates = 20;
/** The share of its words that a test must keep to count as the same one, and to be perhaps rewritten. */
export const minShare = { same: 0.6, rewritten: 0.75 };

/** Words that tests share whatever they check. */
const boilerplate = new Set([
  ..."async await const def do end fn func function if let new public self this var void".split(" "),
  ..."each it mark parametrize pytest Run t T test Test testing".split(" "),
  ..."Error Errorf expect expected Fatal Fatalf got ok want".split(" "),
]);
const matcher = /^(?:[aA]ssert|to[A-Z])|[eE]qual/;

export function wordsOf(text: string): Set<string> {
  return new Set(
    text.match(/-?\d+(?:\.\d+)?|[\p{L}_][\p{L}\w]*/gu)?.filter((word) => !boilerplate.has(word) && !matcher.test(word)),
  );
}

/** The share of the words that one of the sets has. */
export function shareIn(words: Iterable<string>, ...sets: (Set<string> | undefined)[]): number {
  const all = [...words];
  return all.filter((word) => sets.some((set) => set?.has(word))).length / Math.max(1, all.length);
}

export function canFail({ skipped, empty }: TestCase): boolean {
  return skipped !== "always" && !empty;
}

export function pairTests(files: TestFile[], mayMove: (from: string, to: string) => boolean): Pairing {
  const before = files.flatMap((file) => file.before?.cases ?? []);
  const after = files.flatMap((file) => file.after?.cases ?? []);
  const successors = new Map<TestCase, TestCase>();
  const free = new Set(after);
  const waiting = (): TestCase[] => before.filter((test) => !successors.has(test));
  const pair = (test: TestCase, now: TestCase): boolean => free.delete(now) && successors.set(test, now).has(test);

  // The surest keys go first, so that no test that stayed is taken for a renamed one.
  const keys: ((test: TestCase) => string)[] = [
    exactKey,
    ({ title, text }) => `${title}\n${unformatted(text)}`,
    ({ path, title }) => `${path}\n${title}`,
    ({ text }) => unformatted(text),
    ({ title }) => title,
  ];
  for (const key of keys) {
    const groups = groupBy([...free].reverse(), key);
    for (const test of waiting()) {
      const now = groups.get(key(test))?.pop();
      if (now && mayMove(test.path, now.path)) pair(test, now);
    }
  }

  const words = new Map([...free].map((test) => [test, wordsOf(test.text)]));
  const byWord = indexBy([...free].reverse(), (test) => words.get(test) ?? []);
  for (const test of waiting()) {
    const own = wordsOf(test.text);
    const rarest = [...own].flatMap((word) => [byWord.get(word) ?? []]).filter((group) => group.length > 0);
    const candidates = rarest
      .sort((a, b) => a.length - b.length)
      .slice(0, 3)
      .flatMap((group) => {
        while (group.length > 0 && !free.has(group.at(-1) as TestCase)) group.pop();
        return group.slice(-maxCandidates);
      });
    const [best] = candidates
      .filter((now) => free.has(now) && mayMove(test.path, now.path))
      .map((now) => ({ now, kept: shareIn(own, words.get(now)), fit: shareIn(words.get(now) ?? [], own) }))
      .filter(({ kept }) => kept >= minShare.same)
      .sort((a, b) => b.kept + b.fit - a.kept - a.fit);
    if (best) pair(test, best.now);
  }

  const isSame = ([old, now]: [TestCase, TestCase]): boolean => exactKey(old) === exactKey(now);
  const untouched = new Set([...successors].filter(isSame).flat());
  const rewritten = findRewritten(files, successors, untouched);
  return { before, after, successors, untouched, added: [...free], rewritten };
}

function exactKey({ path, title, text }: TestCase): string {
  return `${path}\n${title}\n${unformatted(text)}`;
}

function findRewritten(
  files: TestFile[],
  successors: Pairing["successors"],
  untouched: Set<TestCase>,
): Pairing["rewritten"] {
  const inNewFiles = wordsOf(files.flatMap((file) => (file.before ? [] : file.added)).join("\n"));
  const found = files.flatMap(({ path, before, gone, added }) => {
    const [lost, written] = [wordsOf(gone.join("\n")), wordsOf(added.join("\n"))];
    // One letter names a parameter or a counter, which a test in another form has no need of.
    const isWritten = (words: Iterable<string>): boolean =>
      shareIn(
        [...words].filter((word) => !/^[a-z]$/.test(word)),
        written,
        inNewFiles,
      ) >= minShare.rewritten;
    const tests = (before?.cases ?? []).filter((test) => {
      if (untouched.has(test)) return false;
      const kept = wordsOf(successors.get(test)?.text ?? "");
      return isWritten([...wordsOf(test.text)].filter((word) => lost.has(word) && !kept.has(word)));
    });
    return isWritten(lost) ? [path, "", ...tests] : tests;
  });
  return new Set<TestCase | string>(found);
}

/** The tests that were split or merged: each of their assertions is still made as often, by the `running` tests. */
export function absorbedTests(before: TestCase[], running: TestCase[]): Set<TestCase> {
  const statements = (tests: TestCase[]): string[] => tests.flatMap(({ assertions }) => assertions.map(unformatted));
  const lost = new Set(unmatched(statements(before.filter(canFail)), statements(running), String));
  return new Set(
    before.filter((test) => test.assertions.length > 0 && !statements([test]).some((one) => lost.has(one))),
  );
}
