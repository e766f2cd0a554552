import { posix } from "node:path";
import { parseScriptCall } from "../../detect/parsers/package-json.ts";
import { parseCommands, programAndArgs, type ShellCommand } from "../../detect/parsers/shell.ts";
import type { Comparison } from "../comparison.ts";
import { lexSource } from "../syntax.ts";
import { remedies, type Weakening } from "../weakening.ts";
import { createFileLookup, extendsList, type FileLookup } from "./file-lists.ts";
import type { Definition, Definitions } from "./walk.ts";

/** Changes to what the gates run, other than those that keep a list of files up to date. */
export function alteredGates(comparison: Comparison, { altered }: Definitions): Weakening[] {
  return altered
    .filter((definition) => !isAllowed[definition.kind](definition, createFileLookup(comparison, definition.folder)))
    .map(({ gate, label, path }) => ({
      path,
      what: `It changes ${label}, which the gate \`${gate}\` runs.`,
      remedy: remedies.restoreGate,
    }));
}

/** The changes that each kind of definition may have. */
const isAllowed: Record<Definition["kind"], (definition: Definition, lookup: FileLookup) => boolean> = {
  prerequisites: keepsPrerequisites,
  commands: onlyAddsTests,
  "shell-test": canStillFail,
  program: onlyListsMore,
};

function keepsPrerequisites({ before, after }: Definition, lookup: FileLookup): boolean {
  // `test: RUNNER = true` sets a variable for the target.
  const settings = (needs: string): string => /\S* *=.*/.exec(needs)?.[0] ?? "";
  const isKept = (need: string): boolean => need === "" || after.split(" ").includes(need) || lookup.isDeleted(need);
  return before.split(" ").every(isKept) && settings(before) === settings(after);
}

/** Each old command must still be there, in order, and each new one must be a test. */
function onlyAddsTests({ before, after }: Definition, lookup: FileLookup): boolean {
  const [was, is] = [parseCommands(before), parseCommands(after)];
  const pending = [...was];
  const isGone = (command: ShellCommand): boolean => onlyPrints(command) || command.words.some(lookup.isDeleted);
  const fits = is.every((command, index) => {
    const continues = (old: ShellCommand): boolean => extendsList(old.words, command.words, lookup);
    while (pending[0] && !continues(pending[0]) && isGone(pending[0])) pending.shift();
    const old = pending[0] && continues(pending[0]) ? pending.shift() : undefined;
    if (old) return old.operator === command.operator || failureCounts(is, index, after);
    if (onlyPrints(command)) return was.length > 0 && (index === 0 || failureCounts(is, index - 1, after));
    // A new script is not read, so it may only come last, where it can hide no failure.
    const callsTests =
      pending.every(isGone) && parseScriptCall(command.words)?.names.every((name) => /^test/.test(name));
    const isTest = callsTests || isCheck(command) || exitsWithFailure(command) || runsTestFile(command, was, lookup);
    const feedsCheck = command.operator === "|" && isCheck(is[index + 1]);
    return was.length > 0 && (feedsCheck || (isTest && failureCounts(is, index, after)));
  });
  return fits && pending.every(isGone);
}

/** A test in shell may change like any test, so long as it keeps what it runs and its failures still count. */
function canStillFail({ before, after }: Definition, lookup: FileLookup): boolean {
  const [was, is] = [parseCommands(before), parseCommands(after)];
  const countSuppressions = (script: string): number =>
    script.match(/\|\| *(?:true|:|echo[^;&\n]*$)|set \+e|exit 0|\btrap\b/gm)?.length ?? 0;
  const checks = (commands: ShellCommand[], script: string): number =>
    commands.filter((command, index) => isCheck(command) && failureCounts(commands, index, script)).length;
  const runs = was.filter(
    (command) =>
      !isCheck(command) &&
      (runsTestFile(command, [], lookup) ||
        /^(?:npm|make|go|cargo|pytest)\b|^node --test/.test(command.words.join(" "))),
  );
  const keeps = (old: ShellCommand): boolean =>
    old.words.some(lookup.isDeleted) || is.some(({ words }) => extendsList(old.words, words, lookup));
  return (
    countSuppressions(after) <= countSuppressions(before) &&
    checks(is, after) >= Math.min(checks(was, before), 1) &&
    stopsOnFailure(after) >= stopsOnFailure(before) &&
    runs.every(keeps)
  );
}

/** A script in another language may change only the test files that it names and loads. */
function onlyListsMore({ path, before, after }: Definition, lookup: FileLookup): boolean {
  const tokenize = (text: string): string[] => lexSource(path, text).text.match(/[\w./*-]+|[^\s\w,;"'`()]/g) ?? [];
  const isFile = (word: string): boolean =>
    lookup.isTest(word) || /(?:test|spec).*\.(?:[cm]?[jt]sx?|py|rb|sh)$/.test(word);
  const rest = (words: string[]): string =>
    words.filter((word) => !isFile(word) && !/^(?:require|import|await)$/.test(word)).join(" ");
  const [was, is] = [tokenize(before), tokenize(after)];
  const isDeleted = (word: string): boolean => [word, posix.join(posix.dirname(path), word)].some(lookup.isDeleted);
  return rest(was) === rest(is) && was.filter(isFile).every((word) => is.includes(word) || isDeleted(word));
}

function isCheck(command: ShellCommand | undefined): boolean {
  return /^(?:\[\[?|test|grep|diff|cmp|assert\w*)$/.test(programAndArgs(command?.words ?? [])[0] ?? "");
}

function onlyPrints({ words, operator }: ShellCommand): boolean {
  return words[0] === "echo" && !/[>`]|\$\(/.test(words.join(" ")) && !/\||^&$/.test(operator);
}

function exitsWithFailure(command: ShellCommand | undefined): boolean {
  return /^exit [1-9]/.test(command?.words.join(" ") ?? "");
}

function runsTestFile({ words }: ShellCommand, script: ShellCommand[], lookup: FileLookup): boolean {
  const [program = ""] = programAndArgs(words);
  const known =
    /^(?:node|tsx|bun|python3?|pytest|(?:ba)?sh|vitest|jest|mocha)$/.test(program) ||
    script.some((other) => programAndArgs(other.words)[0] === program);
  const namesFile = (word: string): boolean => lookup.isTest(word) || lookup.isAdded(word);
  return (known && words.some(namesFile)) || namesFile(words[0] ?? "");
}

/** `a; b` and `a || b` hide a failure of `a`. */
function failureCounts(commands: ShellCommand[], index: number, script: string): boolean {
  const operator = commands[index]?.operator;
  if (operator === "||") return exitsWithFailure(commands[index + 1]);
  if (operator === ";") return stopsOnFailure(script) || exitsWithFailure(commands[index]);
  return operator === "" || operator === "&&";
}

function stopsOnFailure(script: string): boolean {
  return /^\s*set -\w*e|^\s*set -o errexit|^#!.* -\w*e/m.test(script);
}
