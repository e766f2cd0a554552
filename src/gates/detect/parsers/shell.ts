import { posix } from "node:path";
import { shellWord } from "../../../util/text.ts";

/** A simple command, parsed well enough to see what it runs. Nothing is expanded. */
export interface ShellCommand {
  words: string[];
  /** The operator after it: `&&`, `||`, `|`, `&` or `;`, which also stands for a new line. Empty for the last. */
  operator: string;
  shell: Shell;
  /** The offsets in the script of its first word, and just after its last. */
  start: number;
  end: number;
}

/** The script's own shell, or a subshell in parentheses. */
export interface Shell {
  outer?: Shell;
}

const token = /#[^\n]*|&&|\|\||[;|()\n]|(?:\d?>&\d|"(?:\\.|[^"\\])*"|'[^']*'|\\.|\$\([^()]*\)|[^\s;|&()"'\\])+|&/gs;

export function parseCommands(script: string): ShellCommand[] {
  const commands: ShellCommand[] = [];
  let words: string[] = [];
  let innermost: Shell = {};
  let shell = innermost;
  let [start, end] = [0, 0];
  const joined = script.replace(/\\\r?\n/g, (continuation) => " ".repeat(continuation.length));
  for (const { 0: text, index } of `${joined}\n`.matchAll(token)) {
    if (text.startsWith("#")) continue;
    if (text === "(") innermost = { outer: innermost };
    else if (text === ")") innermost = innermost.outer ?? innermost;
    else if (!/^(?:&&|\|\||[;|&\n])$/.test(text)) {
      if (words.length === 0) [shell, start] = [innermost, index];
      words.push(text.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'|\\(['"])/gs, "$1$2$3"));
      end = index + text.length;
    } else if (words.length > 0) {
      commands.push({ words, operator: text === "\n" ? ";" : text, shell, start, end });
      words = [];
    }
  }
  const last = commands.at(-1);
  if (last?.operator === ";") last.operator = "";
  return commands;
}

/** The script with more arguments at the end of each command that `argumentsFor` gives some for. */
export function appendArguments(
  script: string,
  argumentsFor: (words: string[], index: number) => string | undefined,
): string {
  return parseCommands(script).reduceRight((text, { words, end }, index) => {
    const added = argumentsFor(words, index);
    return added ? `${text.slice(0, end)} ${added}${text.slice(end)}` : text;
  }, script);
}

/** `folder` is empty or ends in a slash. */
export function inFolder(folder: string, command: string): string {
  return folder ? `cd ${shellWord(folder.slice(0, -1).replace(/^-/, "./-"))} && ${command}` : command;
}

/** Keeps a command's `cd` and `export` from those that follow it. */
export function isolated(command: string): string {
  return /(?:^|&& )(?:cd|export) /.test(command) ? `(${command})` : command;
}

const wrapper = /^(?:\w+=.*|-.*|env|cross-env|exec|time|npx|bunx|c8|nyc|then|do|else|if|!|\{)$/s;

/** The program's name and its arguments, without leading variables and wrappers such as `npx`. */
export function programAndArgs(words: string[]): string[] {
  const [program, ...args] = stripWrappers(words);
  return program === undefined ? [] : [posix.basename(program), ...args];
}

/** The same, but keeps the program's path. */
export function stripWrappers(words: string[]): string[] {
  const start = words.findIndex((word) => !wrapper.test(word));
  const rest = start < 0 ? [] : words.slice(start);
  return /^(?:(?:npm|pnpm|yarn) exec|(?:uv|poetry) run)$/.test(rest.slice(0, 2).join(" "))
    ? stripWrappers(rest.slice(2))
    : rest;
}
