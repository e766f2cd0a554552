import { posix } from "node:path";
import picomatch from "picomatch";
import { shellWord } from "../../util/text.ts";
import type { Project } from "./detector.ts";
import { type Makefile, makefileNames, parseMakefile } from "./parsers/makefile.ts";
import { parsePackageJson, parseScriptCall, readWorkspaces, type ScriptCall } from "./parsers/package-json.ts";
import { parseCommands, programAndArgs, type Shell, stripWrappers } from "./parsers/shell.ts";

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
    for (const [at, { words, shell }] of commands.entries()) {
      const folder = folderOf(shell);
      if (words[0] === "cd") {
        folders.set(shell, join(folder, words[1] ?? ""));
        continue;
      }
      const end = commands.findIndex(({ operator }, index) => index >= at && !/^(?:\||&&)$/.test(operator));
      const fallback = commands[end]?.operator === "||" ? commands.slice(end + 1) : null;
      const mayFail =
        callerMayFail || (fallback !== null && !fallback.some((next) => failure.test(next.words.join(" "))));
      const { scripts, isPlain } = await scriptsCalled(words, folder, project);
      found.push({ words, folder, isCall: isPlain && scripts.length > 0, mayFail });
      for (const next of scripts) await follow(next, [...callers, key], mayFail);
    }
  }

  await follow({ text: script, folder: "." }, [], false);
  return found;
}

const failure = /^(?:\{ )?(?:false|exit(?! 0$)(?: .*)?)$/;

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
  if (/^(?:g?make|\$[({]MAKE[)}])$/.test(program))
    return { scripts: await makeRecipes(args, folder, project), isPlain };

  const isShell = /^(?:ba|z)?sh$/.test(program);
  if (isShell && /^-[a-z]*c$/.test(args.at(-2) ?? ""))
    return { scripts: [{ text: args.at(-1) ?? "", folder }], isPlain };
  const path = (isShell ? args.find((word) => !word.startsWith("-")) : stripWrappers(words)[0]) ?? "";
  const text = isShell || path.includes("/") ? await project.text(join(folder, path)) : "";
  if (text && (isShell || path.endsWith(".sh") || /^#!.*sh\b/.test(text))) {
    return { scripts: [{ text, folder }], isPlain: isPlain && words.at(-1) === path };
  }

  // A wrapper's own arguments may come first, as in `nyc --exclude test npm test`.
  const start = words.some((word) => wrapper.test(word)) ? words.findIndex((word) => manager.test(word)) : 0;
  const call = parseScriptCall(words.slice(Math.max(start, 0)));
  return {
    scripts: call ? await packageScripts(call, join(folder, call.folder), project) : [],
    isPlain: isPlain && start <= 0 && !call?.inWorkspaces,
  };
}

const wrapper = /^(?:c8|nyc|dotenvx?|env-cmd|xvfb-run|corepack|timeout)$/;
const manager = /^(?:npm|pnpm|yarn|bun|npm-run-all2?|run-[sp]|turbo|lerna|nx)$/;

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

/** npm-run-all takes globs, and pnpm a regular expression, which is read here only as far as a plain prefix or part. */
function namesScript(pattern: string, name: string): boolean {
  const [, anchor, part] = /^\/(\^?)([\w:-]*).*\/$/.exec(pattern) ?? [];
  if (part !== undefined) return anchor ? name.startsWith(part) : name.includes(part);
  return pattern !== "" && picomatch.isMatch(name.replaceAll(":", "/"), pattern.replaceAll(":", "/"));
}

/** The recipes of the targets that make's arguments name, after those of their prerequisites. */
async function makeRecipes(args: string[], start: string, project: Project): Promise<Script[]> {
  const option = (flag: string): string | undefined => args.find((_, at) => args[at - 1] === flag);
  const folder = join(start, option("-C") ?? "");
  const read = (name: string): Promise<string> => project.text(join(folder, name));
  const text = await read(option("-f") ?? makefileNames.find((name) => project.has(join(folder, name))) ?? "");
  const makefile = parseMakefile([text, ...(await Promise.all(parseMakefile(text).includes.map(read)))].join("\n"));
  for (const [, name = "", value = ""] of args.map((word) => /^(\w+)=(.*)$/.exec(word) ?? [])) {
    if (name) makefile.variables.set(name, value);
  }

  const seen = new Set<string>();
  const recipes = (target: string): string[] => {
    const rule = makefile.rules.get(target);
    if (!rule || seen.has(target)) return [];
    seen.add(target);
    const needs = expand(rule.prerequisites.join(" "), makefile).split(/\s+/);
    return [...needs.flatMap(recipes), ...rule.recipe];
  };
  const goals = args.filter((word, at) => !/^-|=|^\d+$/.test(word) && !/^-[Cf]$/.test(args[at - 1] ?? ""));
  const first = [...makefile.rules.keys()].filter((name) => !name.startsWith(".")).slice(0, 1);
  return (goals.length > 0 ? goals : first).flatMap(recipes).map((line) => {
    const [, marks = "", command = ""] = /^([@+\s-]*)(.*)$/s.exec(expand(line, makefile)) ?? [];
    return { text: marks.includes("-") ? `${command} || true` : command, folder };
  });
}

/** `GO ?= go` and `GOTEST = $(GO) test` are both common. */
function expand(text: string, { variables }: Makefile): string {
  const once = (line: string): string => line.replace(/\$[({](\w+)[)}]/g, (use, name) => variables.get(name) ?? use);
  return once(once(once(text)));
}

function join(folder: string, path: string): string {
  return posix.join(folder, path).replace(/(?<=.)\/$/, "");
}
