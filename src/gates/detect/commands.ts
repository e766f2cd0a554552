import { posix } from "node:path";
import { shellWord } from "../../util/text.ts";
import type { Project } from "./detector.ts";
import {
  expandVariables,
  goalsOf,
  type Makefile,
  makeProgram,
  parseMakeCall,
  parseMakefile,
} from "./parsers/makefile.ts";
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
  /** Its failure fails the outermost script. A `;` without `set -e` hides one too, as does a pipe. */
  isFatal: boolean;
  /** Its output, or that of a script that led to it, goes to another command. */
  isPiped: boolean;
  /** It leads to other scripts, even if it also adds something of its own. */
  hasScripts: boolean;
  /** Absent for a command of the outermost script. */
  source?: ScriptSource;
}

/** A shell file, or a named script or target in a file. */
export interface ScriptSource {
  path: string;
  name?: string;
}

interface Script {
  text: string;
  folder: string;
  source?: ScriptSource;
}

const maxCommands = 2000;

/** Every command that a shell script runs, through package scripts, workspaces, make targets and shell files. */
export async function commandsRun(script: string, project: Project): Promise<ReachedCommand[]> {
  const found: ReachedCommand[] = [];

  async function follow(script: Script, callers: string[], caller?: ReachedCommand): Promise<void> {
    const { text, folder: start, source = caller?.source } = script;
    const key = `${start}\n${text}`;
    if (callers.includes(key) || found.length > maxCommands) return;
    // A `cd` ends with the shell that ran it.
    const folders = new Map<Shell, string>();
    const folderOf = (shell?: Shell): string => (shell ? (folders.get(shell) ?? folderOf(shell.outer)) : start);
    const commands = parseCommands(text);
    const ignored = ignoredFailures(commands);
    const fatal = fatalFailures(commands, ignored, text, caller?.words.join(" ") ?? "");
    for (const [at, { words, shell, operator }] of commands.entries()) {
      if (found.length > maxCommands) return;
      const folder = folderOf(shell);
      if (words[0] === "cd") {
        folders.set(shell, join(folder, words[1] ?? ""));
        continue;
      }
      const { scripts, isPlain } = await scriptsCalled(words, folder, project);
      const command = {
        words,
        folder,
        source,
        isCall: isPlain && scripts.length > 0,
        hasScripts: scripts.length > 0,
        mayFail: caller?.mayFail === true || ignored.has(at),
        isFatal: caller?.isFatal !== false && fatal.has(at),
        isPiped: caller?.isPiped === true || operator === "|",
      };
      found.push(command);
      for (const next of scripts) await follow(next, [...callers, key], command);
    }
  }

  await follow({ text: script, folder: "." }, []);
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

/** The indexes of the commands whose failure fails the script. `launch` is the command that starts it. */
function fatalFailures(commands: ShellCommand[], ignored: Set<number>, script: string, launch: string): Set<number> {
  const text = `${launch}\n${script}`;
  const errexit = /^(?:set|.*sh) (?:-\w+ )*-(?:[a-z]*e|o errexit)/;
  let stops = errexit.test(launch) || (script.startsWith("#!") && errexit.test(script));
  const stopsOnFailure = commands.map(({ words }) => {
    if (words[0] === "set") stops = errexit.test(words.join(" ")) || (stops && !/^\+\w*e/.test(words[1] ?? ""));
    return stops;
  });
  const lines = commands.map(({ words }) => words.join(" "));
  // An `exit` that is not indented, and follows no condition, ends the script.
  const exit = commands.findIndex(
    ({ start }, at) =>
      lines[at] === "exit 0" && (commands[at - 1]?.operator ?? ";") === ";" && (script[start - 1] ?? "\n") === "\n",
  );
  const end = exit < 0 ? commands.length : exit;
  const fatal = new Set<number>();
  for (const [at, { operator }] of [...commands.entries()].reverse()) {
    const next = lines[at + 1] ?? "";
    const passesOn = /^(?:fi|done|esac|\})$/.test(next) && fatal.has(at + 1);
    const isExamined = /^(?:if|elif) /.test(lines[at] ?? "") || /\$\?|PIPESTATUS/.test(next) || next === "exit";
    const byOperator: Record<string, boolean> = {
      "": true,
      ";": stopsOnFailure[at] === true || passesOn,
      "&&": fatal.has(at + 1) || /^exit\b/.test(next),
      "||": !ignored.has(at),
      "|": text.includes("pipefail") && fatal.has(at + 1),
      "&": /\bwait\b/.test(text),
    };
    const isSkipped = at > end || (commands[at - 1]?.operator === "||" && /^(?:true|:)$/.test(lines[at - 1] ?? ""));
    if (!isSkipped && (isExamined || byOperator[operator])) fatal.add(at);
  }
  return fatal;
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
  const fromRoot = /^\$\{?GITHUB_WORKSPACE\}?\/(.*)/.exec(path)?.[1];
  const source = { path: fromRoot ?? join(folder, path) };
  const text = isShell || path.includes("/") ? await project.text(source.path) : "";
  if (text && (isShell || path.endsWith(".sh") || /^#!.*sh\b/.test(text))) {
    return { scripts: [{ text, folder, source }], isPlain: isPlain && words.at(-1) === path };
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
      .flatMap((called) =>
        [`pre${called}`, called, `post${called}`].map((name) => ({
          text: (scripts[name] ?? "") + (name === called ? added : ""),
          folder,
          source: { path: join(folder, "package.json"), name },
        })),
      )
      .filter(({ text }) => text !== ""),
  );
}

/** The makefile that make's arguments lead to, with those that it includes. */
export interface MakeRun {
  path: string;
  folder: string;
  makefile: Makefile;
  /** Those that the arguments name, after their prerequisites. */
  targets: string[];
}

export async function readMakeRun(args: string[], start: string, project: Project): Promise<MakeRun> {
  const call = parseMakeCall(args);
  const folder = join(start, call.folder);
  const read = (name: string): Promise<string> => project.text(join(folder, name));
  const file = call.files.find((name) => project.has(join(folder, name))) ?? "";
  const text = await read(file);
  const makefile = parseMakefile([text, ...(await Promise.all(parseMakefile(text).includes.map(read)))].join("\n"));
  for (const [, name = "", value = ""] of args.map((word) => /^(\w+)=(.*)$/.exec(word) ?? [])) {
    if (name) makefile.variables.set(name, value);
  }

  const seen = new Set<string>();
  const reached = (target: string): string[] => {
    const rule = makefile.rules.get(target);
    if (!rule || seen.has(target)) return [];
    seen.add(target);
    const needs = expandVariables(rule.prerequisites.join(" "), makefile).split(/\s+/);
    return [...needs.flatMap(reached), target];
  };
  return { path: join(folder, file), folder, makefile, targets: goalsOf(call, makefile).flatMap(reached) };
}

async function makeRecipes(args: string[], start: string, project: Project): Promise<Script[]> {
  const { path, folder, makefile, targets } = await readMakeRun(args, start, project);
  return targets.flatMap((name) => {
    const lines = (makefile.rules.get(name)?.recipe ?? []).map((line) => {
      const [, marks = "", command = ""] = /^([@+\s-]*)(.*)$/s.exec(expandVariables(line, makefile)) ?? [];
      return marks.includes("-") ? `${command} || true` : command;
    });
    const scripts = makefile.rules.has(".ONESHELL") ? [lines.join("\n")] : lines;
    return scripts.map((text) => ({ text, folder, source: { path, name } }));
  });
}

function join(folder: string, path: string): string {
  return posix.join(folder, path).replace(/(?<=.)\/$/, "");
}
