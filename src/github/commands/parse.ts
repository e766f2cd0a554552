import { distance } from "fastest-levenshtein";
import { parseBudget, parseModel } from "../../config/run-options.ts";
import { UserError } from "../../util/errors.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import { orchestrate } from "../messages/phrases.ts";
import type { CommandArgs, CommentCommand } from "./context.ts";
import { commands, usage } from "./index.ts";
import { run } from "./run.ts";

/** Reads what follows `/orchestrate`. Throws a `UserError` with a suggestion, since a guess could spend money. */
export function parseCommand(text: string): { command: CommentCommand; args: CommandArgs } {
  const [line = "", ...below] = text.split("\n");
  const options: CommandArgs["options"] = {};
  const given = takeOptions(line.match(/`[^`]*`\S*|\S+/g) ?? [], options);
  const named = commands.find(({ name }) => name !== "" && name === stripPunctuation(given[0] ?? "").toLowerCase());
  const rest = named ? takeOptions(given.slice(1), options) : given;
  const startsSentence = named?.mayStartSentence && rest.length > 0;
  const command = named && !startsSentence ? named : run;
  if (!named) rejectTypo(given);

  const takesTask = command.takes.includes("TASK");
  const isProse = command.takes === "[instructions]";
  const hasStrayWords = !isProse && rest.length > (takesTask ? 1 : 0);
  if (hasStrayWords || (command.takes === "TASK" && rest.length === 0)) {
    throw new UserError({
      cause: `${orchestrate(command.name)} takes ${takesTask ? "one task's id" : "no other words"}.`,
      remedy: `Write ${usage(command)}.${hasStrayWords ? ` ${asInstructions}` : ""}`,
    });
  }
  if (!command.hasOptions && Object.keys(options).length > 0) {
    throw new UserError({
      cause: `${orchestrate(command.name)} takes no options.`,
      remedy: `Write ${usage(command)}.`,
    });
  }
  const sentence = startsSentence ? [...given.slice(0, 1), ...rest] : rest;
  const instructions = [isProse ? sentence.join(" ") : "", ...below].join("\n").trim();
  return { command, args: { task: takesTask && rest[0] ? stripPunctuation(rest[0]) : null, instructions, options } };
}

const asInstructions = `If you meant them as instructions, put the words on the line below ${orchestrate()}.`;

/** One word, or two where a task may follow, is more likely a typo than an instruction when it is close to a command. */
function rejectTypo(words: string[]): void {
  const typed = (stripPunctuation(words[0] ?? "") || (words[0] ?? "")).toLowerCase();
  const letters = (word: string): string => [...word].sort().join("");
  const isNear = (name: string): boolean =>
    distance(typed, name) <= (name.length > 5 ? 2 : 1) ||
    (letters(typed) === letters(name) && distance(typed, name) === 2);
  const meant = commands.find(({ name, synonyms }) => name !== "" && (synonyms?.includes(typed) || isNear(name)));
  if (!meant || words.length > (meant.takes.includes("TASK") ? 2 : 1)) return;
  throw new UserError({
    cause: `${quoted(typed)} is not a command.`,
    remedy: `Did you mean ${orchestrate([meant.name, ...words.slice(1).map(stripPunctuation)].join(" "))}? ${asInstructions}`,
  });
}

/** Without backticks around it or punctuation after it. */
function stripPunctuation(word: string): string {
  return word.replace(/^`|`?[.!,:?]*$/g, "");
}

const optionNames = ["--agent", "--model", "--budget"];

/**
 * Moves the options at either end of the words into `options`, and returns the other words. In the middle of a
 * sentence, or in backticks, an option is ordinary text.
 */
function takeOptions(words: string[], options: CommandArgs["options"]): string[] {
  // Phones turn two hyphens into a dash.
  const left = words.flatMap((word) => {
    const [, name, value] = /^(?:--|[—–])(agent|model|budget)(?:=(.*))?$/i.exec(word) ?? [];
    return name ? [`--${name.toLowerCase()}`, ...(value ? [value] : [])] : [word];
  });
  while (left[0]?.startsWith("--")) setOption(options, left.splice(0, 2));
  const isOption = (word: string = ""): boolean =>
    optionNames.some((known) => distance(word, known) <= 2) && word.startsWith("--");
  while (isOption(left.at(-2))) setOption(options, left.splice(-2));
  if (optionNames.includes(left.at(-1) ?? "")) setOption(options, left.splice(-1));
  return left;
}

function setOption(options: CommandArgs["options"], [name = "", written = ""]: string[]): void {
  if (!optionNames.includes(name)) {
    const remedy = name === "--help" ? `Did you mean ${orchestrate("help")}?` : suggestion(name, optionNames);
    throw new UserError({ cause: `${quoted(name)} is not an option.`, remedy });
  }
  const value = written.replace(/^["'`]|["'`]$/g, "");
  const key = name === "--budget" ? "budgetUsd" : name === "--agent" ? "agent" : "model";
  const reject = (cause: string, remedy: string): never => {
    throw new UserError({ cause: `\`${name}\` ${cause}.`, remedy });
  };
  if (value === "" || value.startsWith("--")) reject("has no value", "Write one after it.");
  if (key in options) reject("is given twice", "Give it once.");
  if (key === "budgetUsd") {
    options[key] =
      parseBudget(value) ?? reject(`is ${quoted(value)}`, "Give US dollars above zero, as in `--budget 2.50`.");
  } else if (key === "model") {
    options[key] = parseModel(value) ?? reject(`is ${quoted(value)}`, "Give a model's name.");
  } else options[key] = value;
}
