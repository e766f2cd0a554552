import { posix } from "node:path";
import { type ShellCommand, stripWrappers } from "../../detect/parsers/shell.ts";
import { readBoth } from "../comparison.ts";
import { isShell } from "../file-kinds.ts";
import { isAssertCall, readTests } from "../tests/cases.ts";
import type { Walk } from "./walk.ts";

const interpreter = /^(?:(?:ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl)$/;
/** Distinguishes a script that checks the code from code that a gate checks by running it. */
const checker =
  /(?:^|[/._-])(?:tests?|specs?|check\w*|lint\w*|verify|validate|gates?|ci|run\w*|smoke|e2e|scripts?|tools?|hack)(?:[/._-]|$)/i;

/** The repository's file that a command runs, unless that is the code under test. */
export async function followScriptFile(walk: Walk, { words, operator }: ShellCommand, folder: string): Promise<void> {
  const named = fileRunBy(words);
  if (!named) return;
  const fromRoot = named.replace(/^\$\{?GITHUB_WORKSPACE\}?\//, "");
  const path = posix.join(fromRoot === named ? folder : "", fromRoot);
  const { before, after } = await readBoth(walk.comparison, path);
  if (before === null) return;

  const shell = isShell(path, before) && !/^#!.*(?:node|python)/.test(before);
  const isTest = walk.comparison.isTest(path);
  const mayBeUnderTest = operator === "|" || !shell || /^(?:src|lib|bin)\//.test(path);
  if (mayBeUnderTest && !isTest && !checker.test(path)) return;

  const namedAsTest = isTest || /^tests?\.\w+$/.test(posix.basename(path));
  const holdsTests = shell
    ? namedAsTest && readTests(path, before).cases.length > 0
    : isStandaloneTest(path, before, namedAsTest);
  if (holdsTests) walk.found.testScripts.push(path);
  // These are compared as tests, in `../tests`.
  if (holdsTests && (!shell || after === null)) return;

  const kind = holdsTests ? "shell-test" : shell ? "commands" : "program";
  const isFirstVisit = walk.record({ kind, path, folder, label: `\`${path}\``, before, after: after ?? "" });
  if (isFirstVisit && shell) await walk.follow(before, folder);
}

function fileRunBy(words: string[]): string | undefined {
  const [program = "", ...args] = stripWrappers(words);
  if (!interpreter.test(posix.basename(program))) return program.includes("/") ? program : undefined;
  const at = args.findIndex((arg) => !arg.startsWith("-") && /[./]/.test(arg));
  // After these, the file is only checked, or is a test, or is no file at all.
  return args.slice(0, at).some((arg) => /^(?:--check|--test|test|-[cmn])$/.test(arg)) ? undefined : args[at];
}

/** False for a script that finds or lists other tests, or checks the code in some other way. */
function isStandaloneTest(path: string, text: string, namedAsTest: boolean): boolean {
  const { cases, assertions } = readTests(path, text);
  if (cases.some(({ script }) => !script) || assertions.some(isAssertCall)) return true;
  return namedAsTest && !/readdir|listdir|glob|discover|[._](?:test|spec)\.|\btest_\w|--test|\btests?\//.test(text);
}
