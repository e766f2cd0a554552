import { posix } from "node:path";
import { shellWord } from "../../util/text.ts";
import type { Project } from "./detector.ts";
import { expandVariables, goalsOf, makeProgram, parseMakeCall, parseMakefile } from "./parsers/makefile.ts";
import {
  findScriptCall,
  namesScript,
  parsePackageJson,
  readWorkspaces,
  type ScriptCall,
} from "./parsers/package-json.ts";
import { parseCommands, programAndArgs, type Shell, type ShellCommand, stripWrappers } from "./parsers/shell.ts";

/** A command that a script runs, directly or through others. */
export interface ReachedCommand {
  /** With make's variables filled in. */
  words: string[];
  /** Relative to the project, and `.` for the project itself. */
  folder: string;
  /** It only calls package scripts, make targets or a shell script, whose commands follow it in the list. */
  isCall: boolean;
  /** The script goes on if it fails, as in `jest || true`. */
  mayFail: boolean;
}

interface Script {
  text: string;
  folder: string;
}

const maxCommands = 2000;

/** Every command that a shell script runs, through package scripts, workspaces, make targets and shell files. */
export async function commandsRun(script: string, project: Project): Promise<ReachedCommand[]> {
  const found: ReachedCommand[] = [];

  async function follow({ text, folder: start }: Script, callers: string[], callerMayFail: boolean): Promise<void> {
    const key = `${start}\n${text}`;
    if (callers.includes(key) || found.length > maxCommands) return;
    // A `cd` ends with the shell that ran it.
    const folders = new Map<Shell, string>();
    const folderOf = (shell?: Shell): string => (shell ? (folders.get(shell) ?? folderOf(shell.outer)) : start);
    const commands = parseCommands(text);
    const ignored = ignoredFailures(commands);
    for (const [at, { words, shell }] of commands.entries()) {
      if (found.length > maxCommands) return;
      const folder = folderOf(shell);
      if (words[0] === "cd") {
        folders.set(shell, join(folder, words[1] ?? ""));
        continue;
      }
      const mayFail = callerMayFail || ignored.has(at);
      const { scripts, isPlain } = await scriptsCalled(words, folder, project);
      found.push({ words, folder, isCall: isPlain && scripts.length > 0, mayFail });
      for (const next of scripts) await follow(next, [...callers, key], mayFail);
    }
  }

  await follow({ text: script, folder: "." }, [], false);
  return found;
}

const failure = /^(?:\{ )?(?:false|exit(?! 0$)(?: .*)?)$/;

/** The indexes of the commands whose failure leads to an `||`, after which nothing fails the script. */
function ignoredFailures(commands: ShellCommand[]): Set<number> {
  const lastFailure = commands.findLastIndex(({ words }) => failure.test(words.join(" ")));
  const ignored = new Set<number>();
  for (const [at, { operator }] of [...commands.entries()].reverse()) {
    if (operator === "||" ? at >= lastFailure : /^(?:\||&&)$/.test(operator) && ignored.has(at + 1)) ignored.add(at);
  }
  return ignored;
}

/** Whether the script `outer` runs all that `inner` does, with the same arguments, and fails when any of it fails. */
export async function alreadyRuns(outer: string, inner: string, project: Project): Promise<boolean> {
  const work = async (script: string): Promise<ReachedCommand[]> =>
    (await commandsRun(script, project)).filter(({ isCall }) => !isCall);
  const describe = ({ folder, words }: ReachedCommand): string => JSON.stringify([folder, words]);
  const done = new Set((await work(outer)).filter(({ mayFail }) => !mayFail).map(describe));
  const wanted = await work(inner);
  return wanted.length > 0 && wanted.every((command) => done.has(describe(command)));
}

/** `isPlain` is false when the call adds something of its own: a variable, a wrapper, or a choice of workspaces. */
async function scriptsCalled(
  words: string[],
  folder: string,
  project: Project,
): Promise<{ scripts: Script[]; isPlain: boolean }> {
  const [program = "", ...args] = programAndArgs(words);
  const isPlain = args.length === words.length - 1;
  if (makeProgram.test(program)) return { scripts: await makeRecipes(args, folder, project), isPlain };

  const isShell = /^(?:ba|z)?sh$/.test(program);
  if (isShell && /^-[a-z]*c$/.test(args.at(-2) ?? ""))
    return { scripts: [{ text: args.at(-1) ?? "", folder }], isPlain };
  const path = (isShell ? args.find((word) => !word.startsWith("-")) : stripWrappers(words)[0]) ?? "";
  const text = isShell || path.includes("/") ? await project.text(join(folder, path)) : "";
  if (text && (isShell || path.endsWith(".sh") || /^#!.*sh\b/.test(text))) {
    return { scripts: [{ text, folder }], isPlain: isPlain && words.at(-1) === path };
  }

  const call = findScriptCall(words);
  return {
    scripts: call ? await packageScripts(call, join(folder, call.folder), project) : [],
    isPlain: isPlain && call?.manager === program && !call.inWorkspaces,
  };
}

async function packageScripts(call: ScriptCall, folder: string, project: Project): Promise<Script[]> {
  const packages = call.inWorkspaces
    ? await readWorkspaces(project, folder)
    : [{ folder, ...parsePackageJson(await project.text(join(folder, "package.json"))) }];
  const added = call.args.map((word) => ` ${shellWord(word)}`).join("");
  return packages.flatMap(({ folder, scripts }) =>
    Object.keys(scripts)
      .filter((name) => call.names.some((pattern) => namesScript(pattern, name)))
      .flatMap((name) => [scripts[`pre${name}`], scripts[name] + added, scripts[`post${name}`]])
      .flatMap((text) => (text ? [{ text, folder }] : [])),
  );
}

/** The recipes of the targets that make's arguments name, after those of their prerequisites. */
async function makeRecipes(args: string[], start: string, project: Project): Promise<Script[]> {
  const call = parseMakeCall(args);
  const folder = join(start, call.folder);
  const read = (name: string): Promise<string> => project.text(join(folder, name));
  const text = await read(call.files.find((name) => project.has(join(folder, name))) ?? "");
  const makefile = parseMakefile([text, ...(await Promise.all(parseMakefile(text).includes.map(read)))].join("\n"));
  for (const [, name = "", value = ""] of args.map((word) => /^(\w+)=(.*)$/.exec(word) ?? [])) {
    if (name) makefile.variables.set(name, value);
  }

  const seen = new Set<string>();
  const recipes = (target: string): string[] => {
    const rule = makefile.rules.get(target);
    if (!rule || seen.has(target)) return [];
    seen.add(target);
    const needs = expandVariables(rule.prerequisites.join(" "), makefile).split(/\s+/);
    return [...needs.flatMap(recipes), ...rule.recipe];
  };
  return goalsOf(call, makefile)
    .flatMap(recipes)
    .map((line) => {
      const [, marks = "", command = ""] = /^([@+\s-]*)(.*)$/s.exec(expandVariables(line, makefile)) ?? [];
      return { text: marks.includes("-") ? `${command} || true` : command, folder };
    });
}

function join(folder: string, path: string): string {
  return posix.join(folder, path).replace(/(?<=.)\/$/, "");
}
