import { posix } from "node:path";
import { type PathMatcher, pathMatcher } from "../../../util/path-matcher.ts";
import type { Comparison } from "../comparison.ts";

/** What a word in a command says about the files of the change. */
export interface FileLookup {
  isTest(word: string): boolean;
  isAdded(word: string): boolean;
  isDeleted(word: string): boolean;
}

export function createFileLookup({ changes, isTest }: Comparison, folder: string): FileLookup {
  // `util.o` stands for `util.c`, and `tests.test_util` for `tests/test_util.py`.
  const stem = (path: string): string => path.replace(/\.\w+$/, "");
  const spellings = (word: string): string[] =>
    [word, word.replaceAll(".", "/")].map((path) => posix.join(folder, path));
  const namesChangedFile = (word: string, wanted: string): boolean => {
    const matches = wordMatcher(folder, word);
    const stems = spellings(word).map(stem);
    return changes.some(({ path, status }) => status === wanted && (matches(path) || stems.includes(stem(path))));
  };
  const isPath = (word: string): boolean => /^[\w.*][^=\s]{0,500}$/.test(word) && /\w/.test(word) && /[./]/.test(word);
  // A module or a program, such as `test_util`, is listed without its extension.
  const isBareTest = (word: string): boolean => /^(?:test_\w+|\w+_test)$/.test(word);
  return {
    isTest: (word: string): boolean => isBareTest(word) || (isPath(word) && spellings(word).some(isTest)),
    isAdded: (word: string): boolean => isPath(word) && namesChangedFile(word, "added"),
    isDeleted: (word: string): boolean =>
      (isBareTest(word) || (isPath(word) && /^[^*]*\.\w+$/.test(word))) && namesChangedFile(word, "deleted"),
  };
}

/** Whether it is the same command, apart from files added to or renamed in its existing list. */
export function extendsList(before: string[], after: string[], lookup: FileLookup): boolean {
  const added = after.filter((word) => !before.includes(word));
  const removed = before.filter((word) => !after.includes(word));
  const rest = (words: string[]): string =>
    words.filter((word) => !added.includes(word) && !removed.includes(word)).join(" ");
  if (rest(before) !== rest(after)) return false;

  const isFile = (word: string): boolean => lookup.isTest(word) || /^[^-].*\.\w+$/.test(word);
  // A file after a flag may be what the command leaves out, or loads first.
  const isListItem = (word: string, words: string[]): boolean => {
    const precedingWord = words.slice(0, words.indexOf(word)).findLast((other) => !isFile(other)) ?? "";
    return !/ignore|exclude|deselect|skip|require|import|config|^-[rck]$/i.test(precedingWord);
  };
  // Naming a first file would narrow a command that ran every test.
  const hadList = before.some((word) => isFile(word) && isListItem(word, before));
  const belongs = (word: string): boolean => (lookup.isTest(word) || lookup.isAdded(word)) && isListItem(word, after);
  const isCovered = (word: string): boolean =>
    lookup.isDeleted(word) || added.some((glob) => wordMatcher(".", glob)(posix.join(word, ".")));
  return added.every((word) => hadList && belongs(word)) && removed.every(isCovered);
}

/** The paths that a word of a command stands for. As in a shell, a hidden one must be named with its dot. */
function wordMatcher(folder: string, word: string): PathMatcher {
  const pattern = posix.join(folder, word, ".");
  const matches = pathMatcher([pattern]);
  const isHidden = (path: string): boolean => /(?:^|\/)\.[^./]/.test(path);
  return (path) => matches(path) && (isHidden(pattern) || !isHidden(path));
}
