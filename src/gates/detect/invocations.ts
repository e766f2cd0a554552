import { posix } from "node:path";
import type { Project } from "./detector.ts";
import { type Makefile, makefileNames, parseMakefile } from "./parsers/makefile.ts";
import { appendArguments, parseCommands } from "./parsers/shell.ts";

/** One call of a program that a script leads to. */
export interface Invocation {
  program: string;
  args: string[];
  /** Which of the script's own commands it is. Null for one in a makefile, a script file or a task. */
  index: number | null;
}

/** The scripts that a task runner such as tox runs for this call. */
type Tasks = (call: Invocation) => string[];

const maxCommands = 500;

/** Where a script calls these programs: itself, behind a launcher, or through make, script files and `tasks`. */
export async function findInvocations(
  script: string,
  project: Project,
  programs: RegExp,
  tasks: Tasks = () => [],
): Promise<Invocation[]> {
  const found: Invocation[] = [];
  const followed = new Set<string>();
  const pending = parseCommands(script).map(({ words }, index) => ({ words, index: index as number | null }));
  for (const [count, { words, index }] of pending.entries()) {
    if (count > maxCommands) break;
    const command = launched(words, programs);
    const call = command && { ...command, index };
    if (call) found.push(call);
    for (const inner of call ? tasks(call) : await scriptsCalled(words, project)) {
      if (followed.has(inner)) continue;
      followed.add(inner);
      pending.push(...parseCommands(inner).map(({ words }) => ({ words, index: null })));
    }
  }
  return found;
}

/** The script with more arguments for the calls that it makes itself. */
export function withArguments(
  script: string,
  calls: Invocation[],
  argumentsFor: (call: Invocation) => string | undefined,
): string {
  return appendArguments(script, (_words, index) => {
    const call = calls.find((each) => each.index === index);
    return call && argumentsFor(call);
  });
}

/** The values of an option, given as `--name value` or `--name=value`. */
export function optionValues(args: string[], ...names: string[]): string[] {
  return args.flatMap((word, at) => {
    if (names.includes(word)) return args.slice(at + 1, at + 2);
    return names.some((name) => word.startsWith(`${name}=`)) ? [word.slice(word.indexOf("=") + 1)] : [];
  });
}

const prelude = /^(?:\w+=.*|env|exec|time|then|do|else|if|!|\{)$/s;
const launcher =
  /^(?:uvx?|pipx|poetry|pdm|hatch|pipenv|rye|pixi|conda|bundle|coverage|xvfb-run|timeout|(?:ba)?sh|(?:python|pypy)[\d.]*|[${].*)$/;
/** After one of these, a program's name is only a package or an argument. */
const notLaunching = /^(?:install|add|sync|pip|inject|remove|update|show|-c)$|\.(?:py|sh)$/;
const takesName = /^--(?:with|from|spec|extra|source|(?:only-|no-)?group)$/;

function launched(words: string[], programs: Pick<RegExp, "test">): Omit<Invocation, "index"> | null {
  const nameOf = (word: string): string => posix.basename(word).replace(/(?:@|==).*/, "");
  const at = words.findIndex(
    (word, at) => !/^(?:-|\w+=)/.test(word) && programs.test(nameOf(word)) && !takesName.test(words[at - 1] ?? ""),
  );
  const [first, ...rest] = words.slice(0, at).filter((word) => !prelude.test(word));
  const isLaunched = first === undefined || (launcher.test(nameOf(first)) && !rest.some((w) => notLaunching.test(w)));
  return at >= 0 && isLaunched ? { program: nameOf(words[at] ?? ""), args: words.slice(at + 1) } : null;
}

async function scriptsCalled(words: string[], project: Project): Promise<string[]> {
  const make = launched(words, /^g?make$/);
  if (make) {
    const makefile = parseMakefile(await project.text(makefileNames.find((name) => project.has(name)) ?? ""));
    return make.args.some((word) => /^-[Cf]/.test(word)) ? [] : recipes(makefile, make.args);
  }
  const path = words.map((word) => posix.normalize(word)).find((word) => project.has(word));
  if (path === undefined || !launched(words, { test: (name: string) => name === posix.basename(path) })) return [];
  const text = await project.text(path);
  return path.endsWith(".sh") || /^#!.*sh\b/.test(text) ? [text] : [];
}

function recipes({ rules, variables }: Makefile, args: string[]): string[] {
  const goals = args.filter((word) => !/^-|=|^\d+$/.test(word));
  const targets = new Set(goals.length > 0 ? goals : [...rules.keys()].filter((name) => name[0] !== ".").slice(0, 1));
  for (const target of targets) for (const needed of rules.get(target)?.prerequisites ?? []) targets.add(needed);
  const expand = (line: string): string =>
    line.replace(/\$[({](\w+)[)}]/g, (whole, name: string) =>
      name === "MAKE" ? "make" : (variables.get(name) ?? whole),
    );
  const lines = [...targets].flatMap((target) => rules.get(target)?.recipe ?? []);
  return lines.map((line) => expand(expand(line)).replace(/^[@+-]+/, ""));
}
