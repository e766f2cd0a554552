import { posix } from "node:path";
import picomatch from "picomatch";
import type { Comparison } from "../changed-files.ts";
import { type Command, commandsIn, programOf } from "../shell.ts";
import type { Definition, Definitions } from "./definitions.ts";
import { narrowedSettings } from "./runner-settings.ts";
import { sourceOf } from "./syntax.ts";
import { remedies, type Weakening } from "./weakening.ts";

/** Changes to what the gates run, other than those that keep a list of files up to date. */
export async function alteredGates(comparison: Comparison, { altered, commands }: Definitions): Promise<Weakening[]> {
  const scripts = altered
    .filter((definition) => !onlyAdds(definition, listingOf(comparison, definition.folder)))
    .map(({ gate, label, path }) => ({
      path,
      what: `It changes ${label}, which the gate \`${gate}\` runs.`,
      remedy: remedies.restoreGate,
    }));
  return [...scripts, ...(await narrowedSettings(comparison, commands))];
}

/** What a word in a command says about the files of the change. */
interface Listing {
  isTest(word: string): boolean;
  isAdded(word: string): boolean;
  isDeleted(word: string): boolean;
}

function listingOf({ changes, isTest }: Comparison, folder: string): Listing {
  // `util.o` stands for `util.c`, and `tests.test_util` for `tests/test_util.py`.
  const stem = (path: string): string => path.replace(/\.\w+$/, "");
  const names = (word: string, status: string): boolean => {
    const path = posix.join(folder, word);
    const matches = picomatch([path, posix.join(path, "**")]);
    return changes.some(
      (change) =>
        change.status === status &&
        (matches(change.path) ||
          [stem(path), posix.join(folder, word.replaceAll(".", "/"))].includes(stem(change.path))),
    );
  };
  const isPath = (word: string): boolean => /^[\w.*][^=\s]*$/.test(word) && !/^\.+\/?$/.test(word);
  return {
    isTest: (word: string): boolean =>
      isPath(word) &&
      /[./]/.test(word) &&
      [posix.join(folder, word), posix.join(folder, word.replaceAll(".", "/"))].some(isTest),
    isAdded: (word: string): boolean => isPath(word) && names(word, "added"),
    isDeleted: (word: string): boolean =>
      isPath(word) && !word.includes("*") && /\./.test(word) && names(word, "deleted"),
  };
}

function onlyAdds({ kind, path, before, after }: Definition, listing: Listing): boolean {
  if (kind === "prerequisites") {
    const kept = after.split(" ");
    return before.split(" ").every((need) => need === "" || kept.includes(need) || listing.isDeleted(need));
  }
  if (kind === "commands") return commandsOnlyAdd(commandsIn(before), commandsIn(after), listing);
  const words = (text: string): string[] => sourceOf(path, text).text.match(/[\w./*-]+|[^\s\w,;"'`]/g) ?? [];
  const isListed = (word: string): boolean => listing.isTest(word) || listing.isAdded(word);
  const loading = (word: string): boolean => /^(?:require|import|await|[()])$/.test(word);
  const [was, is] = [words(before), words(after)];
  const rest = (all: string[]): string =>
    all.filter((word) => !isListed(word) && !listing.isDeleted(word) && !loading(word)).join(" ");
  const isFile = (word: string): boolean => /\.\w+$/.test(word) && /test|spec/.test(word);
  const sameProgram = rest(was.filter((word) => !isFile(word))) === rest(is.filter((word) => !isFile(word)));
  return (
    sameProgram &&
    was
      .filter(isFile)
      .every(
        (word) =>
          is.includes(word) || listing.isDeleted(word) || listing.isDeleted(posix.join(posix.dirname(path), word)),
      )
  );
}

const checking = /^(?:\[\[?|test|grep|diff|cmp|assert\w*)$/;
const runsTests = /^(?:node|tsx|bun|python3?|pytest|(?:ba)?sh|vitest|jest|mocha)$/;

/** Each old command must still be there, in order, and each new one must be a test whose failure counts. */
function commandsOnlyAdd(before: Command[], after: Command[], listing: Listing): boolean {
  const pending = [...before];
  const isCheck = ({ words }: Command): boolean => checking.test(programOf(words)[0] ?? "");
  for (const command of after) {
    const gone = (old: Command): boolean =>
      !extend(old.words, command.words, listing) && old.words.some(listing.isDeleted);
    while (pending[0] && gone(pending[0])) pending.shift();
    const [old] = pending;
    const sameCheck = old && isCheck(old) && programOf(old.words)[0] === programOf(command.words)[0];
    if (old && (sameCheck || extend(old.words, command.words, listing))) {
      if (!joinsAsStrictly(old, command, before)) return false;
      pending.shift();
      continue;
    }
    const [program = ""] = programOf(command.words);
    const known = runsTests.test(program) || before.some(({ words }) => programOf(words)[0] === program);
    const namesTest = command.words.some((word) => listing.isTest(word) || listing.isAdded(word));
    const isNewTest = isCheck(command) || (known && namesTest) || listing.isAdded(command.words[0] ?? "");
    const feedsCheck = command.joiner === "|" && before.some(({ joiner }) => joiner === "|");
    const complains = /^exit [1-9]/.test(command.words.join(" "));
    const guarded =
      command.joiner === "||" && /^exit [1-9]/.test(after[after.indexOf(command) + 1]?.words.join(" ") ?? "");
    if (before.length === 0 || !(isNewTest || feedsCheck || complains)) return false;
    if (!feedsCheck && !guarded && !joinsAsStrictly({ words: [], joiner: "" }, command, before)) return false;
  }
  return pending.every(({ words }) => words.some(listing.isDeleted));
}

/** `a; b` hides a failure of `a`, unless the script was already written as lines that each count. */
function joinsAsStrictly(old: Command, now: Command, script: Command[]): boolean {
  if (now.joiner === old.joiner || now.joiner === "&&") return true;
  if (old.joiner === "&&") return now.joiner === "";
  return now.joiner === "" || (now.joiner === ";" && script.some(({ joiner }) => joiner === ";"));
}

/** Whether it is the same command, with files added to a list that it already had, or renamed in it. */
function extend(before: string[], after: string[], listing: Listing): boolean {
  const isFile = (word: string): boolean => listing.isTest(word) || listing.isAdded(word) || listing.isDeleted(word);
  const added = after.filter((word) => !before.includes(word));
  const removed = before.filter((word) => !after.includes(word));
  const others = (words: string[]): string =>
    words.filter((word) => !added.includes(word) && !removed.includes(word)).join(" ");
  const covered = (word: string): boolean =>
    listing.isDeleted(word) ||
    added.some((glob) => picomatch.isMatch(posix.normalize(word), [glob, posix.join(glob, "**")]));
  // A first file would narrow a command that ran them all, and one after a flag may be what it leaves out.
  const hadList = before.some((word) => listing.isTest(word) || listing.isDeleted(word) || /^[^-].*\.\w+$/.test(word));
  const excluding = (word: string): boolean =>
    /ignore|exclude|deselect|skip|require|import|config|^-r$/i.test(
      after.slice(0, after.indexOf(word)).findLast((other) => !isFile(other)) ?? "",
    );
  const listsOnly = added.every((word) => hadList && isFile(word) && !excluding(word));
  return others(before) === others(after) && listsOnly && removed.every(covered);
}
