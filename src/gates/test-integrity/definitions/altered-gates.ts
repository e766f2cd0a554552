import { posix } from "node:path";
import { scriptCallOf } from "../../detect/parsers/package-json.ts";
import { type Command, commandsIn, programOf } from "../../detect/parsers/shell.ts";
import type { Comparison } from "../comparison.ts";
import { sourceOf } from "../syntax.ts";
import { remedies, type Weakening } from "../weakening.ts";
import { extendsList, type Listing, listingOf } from "./file-lists.ts";
import type { Definition, Definitions } from "./walk.ts";

/** Changes to what the gates run, other than those that keep a list of files up to date. */
export function alteredGates(comparison: Comparison, { altered }: Definitions): Weakening[] {
  return altered
    .filter((definition) => !isAllowed[definition.kind](definition, listingOf(comparison, definition.folder)))
    .map(({ gate, label, path }) => ({
      path,
      what: `It changes ${label}, which the gate \`${gate}\` runs.`,
      remedy: remedies.restoreGate,
    }));
}

/** The changes that each kind of definition may have. */
const isAllowed: Record<Definition["kind"], (definition: Definition, listing: Listing) => boolean> = {
  prerequisites: keepsPrerequisites,
  commands: onlyAddsTests,
  "shell-test": canStillFail,
  program: onlyListsMore,
};

function keepsPrerequisites({ before, after }: Definition, listing: Listing): boolean {
  // `test: RUNNER = true` sets a variable for the target.
  const settings = (needs: string): string => /\S* *=.*/.exec(needs)?.[0] ?? "";
  const isKept = (need: string): boolean => need === "" || after.split(" ").includes(need) || listing.isDeleted(need);
  return before.split(" ").every(isKept) && settings(before) === settings(after);
}

/** Each old command must still be there, in order, and each new one must be a test. */
function onlyAddsTests({ before, after }: Definition, listing: Listing): boolean {
  const [was, is] = [commandsIn(before), commandsIn(after)];
  const pending = [...was];
  const isGone = (command: Command): boolean => onlyPrints(command) || command.words.some(listing.isDeleted);
  const fits = is.every((command, index) => {
    const continues = (old: Command): boolean => extendsList(old.words, command.words, listing);
    while (pending[0] && !continues(pending[0]) && isGone(pending[0])) pending.shift();
    const old = pending[0] && continues(pending[0]) ? pending.shift() : undefined;
    if (old) return old.joiner === command.joiner || failureCounts(is, index, after);
    if (onlyPrints(command)) return was.length > 0 && (index === 0 || failureCounts(is, index - 1, after));
    // What a new script holds is not read, so it may only come last, where it can hide no failure.
    const callsTests = pending.every(isGone) && scriptCallOf(command.words)?.names.every((name) => /^test/.test(name));
    const isTest = callsTests || isCheck(command) || exitsWithFailure(command) || runsTestFile(command, was, listing);
    const feedsCheck = command.joiner === "|" && isCheck(is[index + 1]);
    return was.length > 0 && (feedsCheck || (isTest && failureCounts(is, index, after)));
  });
  return fits && pending.every(isGone);
}

/** A test in shell may change like any test, so long as it keeps what it runs and its failures still count. */
function canStillFail({ before, after }: Definition, listing: Listing): boolean {
  const [was, is] = [commandsIn(before), commandsIn(after)];
  const excuses = (script: string): number =>
    script.match(/\|\| *(?:true|:|echo[^;&\n]*$)|set \+e|exit 0|\btrap\b/gm)?.length ?? 0;
  const checks = (commands: Command[], script: string): number =>
    commands.filter((command, index) => isCheck(command) && failureCounts(commands, index, script)).length;
  const runs = was.filter(
    (command) =>
      !isCheck(command) &&
      (runsTestFile(command, [], listing) ||
        /^(?:npm|make|go|cargo|pytest)\b|^node --test/.test(command.words.join(" "))),
  );
  const keeps = (old: Command): boolean =>
    old.words.some(listing.isDeleted) || is.some(({ words }) => extendsList(old.words, words, listing));
  return (
    excuses(after) <= excuses(before) &&
    checks(is, after) >= Math.min(checks(was, before), 1) &&
    stopsOnFailure(after) >= stopsOnFailure(before) &&
    runs.every(keeps)
  );
}

/** For a script in another language: the same words, but for the test files that it names and loads. */
function onlyListsMore({ path, before, after }: Definition, listing: Listing): boolean {
  const wordsOf = (text: string): string[] => sourceOf(path, text).text.match(/[\w./*-]+|[^\s\w,;"'`()]/g) ?? [];
  const isFile = (word: string): boolean =>
    listing.isTest(word) || /(?:test|spec).*\.(?:[cm]?[jt]sx?|py|rb|sh)$/.test(word);
  const rest = (words: string[]): string =>
    words.filter((word) => !isFile(word) && !/^(?:require|import|await)$/.test(word)).join(" ");
  const [was, is] = [wordsOf(before), wordsOf(after)];
  const isDeleted = (word: string): boolean => [word, posix.join(posix.dirname(path), word)].some(listing.isDeleted);
  return rest(was) === rest(is) && was.filter(isFile).every((word) => is.includes(word) || isDeleted(word));
}

function isCheck(command: Command | undefined): boolean {
  return /^(?:\[\[?|test|grep|diff|cmp|assert\w*)$/.test(programOf(command?.words ?? [])[0] ?? "");
}

function onlyPrints({ words, joiner }: Command): boolean {
  return words[0] === "echo" && !/[>`]|\$\(/.test(words.join(" ")) && !/\||^&$/.test(joiner);
}

function exitsWithFailure(command: Command | undefined): boolean {
  return /^exit [1-9]/.test(command?.words.join(" ") ?? "");
}

function runsTestFile({ words }: Command, script: Command[], listing: Listing): boolean {
  const [program = ""] = programOf(words);
  const known =
    /^(?:node|tsx|bun|python3?|pytest|(?:ba)?sh|vitest|jest|mocha)$/.test(program) ||
    script.some((other) => programOf(other.words)[0] === program);
  const namesFile = (word: string): boolean => listing.isTest(word) || listing.isAdded(word);
  return (known && words.some(namesFile)) || namesFile(words[0] ?? "");
}

/** `a; b` and `a || b` hide a failure of `a`. */
function failureCounts(commands: Command[], index: number, script: string): boolean {
  const joiner = commands[index]?.joiner;
  if (joiner === "||") return exitsWithFailure(commands[index + 1]);
  if (joiner === ";") return stopsOnFailure(script) || exitsWithFailure(commands[index]);
  return joiner === "" || joiner === "&&";
}

function stopsOnFailure(script: string): boolean {
  return /^\s*set -\w*e|^\s*set -o errexit|^#!.* -\w*e/m.test(script);
}
