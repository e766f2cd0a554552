import { posix } from "node:path";

/** A simple command, read well enough to see what it runs. Nothing is expanded. */
export interface Command {
  words: string[];
  /** What joins it to the next: `&&`, `||`, `|`, `&`, or `;` for a new line too. Empty for the last. */
  joiner: string;
  shell: Shell;
}

/** The script's own shell, or one that parentheses open within it. */
export interface Shell {
  outer?: Shell;
}

const token = /#[^\n]*|&&|\|\||[;|()\n]|(?:\d?>&\d|"(?:\\.|[^"\\])*"|'[^']*'|\\.|\$\([^()]*\)|[^\s;|&()"'\\])+|&/gs;

export function commandsIn(script: string): Command[] {
  const commands: Command[] = [];
  let words: string[] = [];
  let innermost: Shell = {};
  let shell = innermost;
  for (const [text] of `${script.replace(/\\\r?\n/g, " ")}\n`.matchAll(token)) {
    if (text.startsWith("#")) continue;
    if (text === "(") innermost = { outer: innermost };
    else if (text === ")") innermost = innermost.outer ?? innermost;
    else if (!/^(?:&&|\|\||[;|&\n])$/.test(text)) {
      if (words.length === 0) shell = innermost;
      words.push(text.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'/gs, "$1$2"));
    } else if (words.length > 0) {
      commands.push({ words, joiner: text === "\n" ? ";" : text, shell });
      words = [];
    }
  }
  const last = commands.at(-1);
  if (last?.joiner === ";") last.joiner = "";
  return commands;
}

const wrapper = /^(?:\w+=.*|-.*|env|cross-env|exec|time|npx|bunx|c8|nyc|then|do|else|if|!|\{)$/s;

/** The program's name and its arguments, past variables and wrappers such as `npx`. */
export function programOf(words: string[]): string[] {
  const [program, ...args] = unwrapped(words);
  return program === undefined ? [] : [posix.basename(program), ...args];
}

/** The same, with the program as it was written. */
export function unwrapped(words: string[]): string[] {
  const start = words.findIndex((word) => !wrapper.test(word));
  const rest = start < 0 ? [] : words.slice(start);
  return /^(?:(?:npm|pnpm|yarn) exec|(?:uv|poetry) run)$/.test(rest.slice(0, 2).join(" "))
    ? unwrapped(rest.slice(2))
    : rest;
}
