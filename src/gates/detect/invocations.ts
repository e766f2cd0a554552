import { posix } from "node:path";
import { commandsRun } from "./commands.ts";
import type { Project } from "./detector.ts";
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

const maxScripts = 200;

/** Where a script calls these programs: itself, behind a launcher, or through `tasks` and all that `commandsRun` follows. */
export async function findInvocations(
  script: string,
  project: Project,
  programs: RegExp,
  tasks: Tasks = () => [],
): Promise<Invocation[]> {
  const found: Invocation[] = [];
  const own: (string | null)[] = parseCommands(script).map(({ words }) => JSON.stringify(words));
  const scripts = new Set([script]);
  for (const text of scripts) {
    for (const { words } of await commandsRun(text, project)) {
      const command = launched(words, programs);
      if (!command) continue;
      const index = own.indexOf(JSON.stringify(words));
      if (index >= 0) own[index] = null;
      const call = { ...command, index: index < 0 ? null : index };
      found.push(call);
      if (scripts.size < maxScripts) for (const task of tasks(call)) scripts.add(task);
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

function launched(words: string[], programs: RegExp): Omit<Invocation, "index"> | null {
  const nameOf = (word: string): string => posix.basename(word).replace(/(?:@|==).*/, "");
  const at = words.findIndex(
    (word, at) => !/^(?:-|\w+=)/.test(word) && programs.test(nameOf(word)) && !takesName.test(words[at - 1] ?? ""),
  );
  const [first, ...rest] = words.slice(0, at).filter((word) => !prelude.test(word));
  const isLaunched = first === undefined || (launcher.test(nameOf(first)) && !rest.some((w) => notLaunching.test(w)));
  return at >= 0 && isLaunched ? { program: nameOf(words[at] ?? ""), args: words.slice(at + 1) } : null;
}
