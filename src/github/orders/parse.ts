import { distance } from "fastest-levenshtein";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";
import { usageOf } from "../commands/help.ts";
import { commands } from "../commands/index.ts";
import { run } from "../commands/run.ts";
import { orchestrate } from "../messages/words.ts";
import { takeOptions } from "./options.ts";
import type { TypedCommand, Words } from "./order.ts";

/** Reads what follows `/orchestrate`. Throws a `UserError` with a suggestion, since a guess could spend money. */
export function parseCommand(text: string): { command: TypedCommand; words: Words } {
  const [line = "", ...below] = text.split("\n");
  const options: Words["options"] = {};
  const given = takeOptions(line.match(/`[^`]*`\S*|\S+/g) ?? [], options);
  const named = commands.find(({ name }) => name !== "" && name === bare(given[0] ?? "").toLowerCase());
  const rest = named ? takeOptions(given.slice(1), options) : given;
  const startsSentence = named?.mayStartSentence && rest.length > 0;
  const command = named && !startsSentence ? named : run;
  if (!named) refuseTypo(given);

  const takesTask = command.takes.includes("TASK");
  const isProse = command.takes === "[instructions]";
  const hasStrayWords = !isProse && rest.length > (takesTask ? 1 : 0);
  if (hasStrayWords || (command.takes === "TASK" && rest.length === 0)) {
    throw new UserError({
      cause: `${orchestrate(command.name)} takes ${takesTask ? "one task's id" : "no other words"}.`,
      remedy: `Write ${usageOf(command)}.${hasStrayWords ? ` ${asInstructions}` : ""}`,
    });
  }
  if (!command.hasOptions && Object.keys(options).length > 0) {
    throw new UserError({
      cause: `${orchestrate(command.name)} takes no options.`,
      remedy: `Write ${usageOf(command)}.`,
    });
  }
  const sentence = startsSentence ? [...given.slice(0, 1), ...rest] : rest;
  const instructions = [isProse ? sentence.join(" ") : "", ...below].join("\n").trim();
  return { command, words: { task: takesTask && rest[0] ? bare(rest[0]) : null, instructions, options } };
}

const asInstructions = `If you meant them as instructions, put the words on the line below ${orchestrate()}.`;
/** One word, or two where a task may follow, is likelier a slip than an instruction when it is near a command. */
function refuseTypo(words: string[]): void {
  const typed = (bare(words[0] ?? "") || (words[0] ?? "")).toLowerCase();
  const letters = (word: string): string => [...word].sort().join("");
  const isNear = (name: string): boolean =>
    distance(typed, name) <= (name.length > 5 ? 2 : 1) ||
    (letters(typed) === letters(name) && distance(typed, name) === 2);
  const meant = commands.find(({ name, synonyms }) => name !== "" && (synonyms?.includes(typed) || isNear(name)));
  if (!meant || words.length > (meant.takes.includes("TASK") ? 2 : 1)) return;
  throw new UserError({
    cause: `${quoted(typed)} is not a command.`,
    remedy: `Did you mean ${orchestrate([meant.name, ...words.slice(1).map(bare)].join(" "))}? ${asInstructions}`,
  });
}

/** Without backticks around it or punctuation after it. */
function bare(word: string): string {
  return word.replace(/^`|`?[.!,:?]*$/g, "");
}
