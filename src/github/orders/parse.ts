import { distance } from "fastest-levenshtein";
import { quoted, suggestion } from "../../config/reader/faults.ts";
import { modelName } from "../../config/schemas/fields.ts";
import { UserError } from "../../errors.ts";
import { usageOf } from "../commands/help.ts";
import { commands } from "../commands/index.ts";
import { run } from "../commands/run.ts";
import { command as spelt } from "../text/words.ts";
import type { TypedCommand, Words } from "./order.ts";

/** Reads what follows `/orchestrate`. Throws a `UserError` with a suggestion, since a guess could spend money. */
export function parseCommand(text: string): { command: TypedCommand; words: Words } {
  const [line = "", ...below] = text.split("\n");
  const options: Words["options"] = {};
  const given = withoutOptions(line.match(/`[^`]*`\S*|\S+/g) ?? [], options);
  const named = commands.find(({ name }) => name !== "" && name === bare(given[0] ?? "").toLowerCase());
  const rest = named ? withoutOptions(given.slice(1), options) : given;
  // `fix` followed by prose is an instruction.
  const command = named && !(named.name === "fix" && rest.length > 0) ? named : run;
  if (!named) refuseTypo(given);

  const takesTask = command.takes.includes("TASK");
  const isProse = command.takes === "[instructions]";
  const hasStrayWords = !isProse && rest.length > (takesTask ? 1 : 0);
  if (hasStrayWords || (command.takes === "TASK" && rest.length === 0)) {
    throw new UserError({
      cause: `${spelt(command.name)} takes ${takesTask ? "one task's id" : "no other words"}.`,
      remedy: `Write ${usageOf(command)}.${hasStrayWords ? ` ${AS_INSTRUCTIONS}` : ""}`,
    });
  }
  if (!command.hasOptions && Object.keys(options).length > 0) {
    throw new UserError({ cause: `${spelt(command.name)} takes no options.`, remedy: `Write ${usageOf(command)}.` });
  }
  const prose = isProse ? (command === named ? rest : [...(named ? given.slice(0, 1) : []), ...rest]) : [];
  const instructions = [prose.join(" "), ...below].join("\n").trim();
  return { command, words: { task: takesTask && rest[0] ? bare(rest[0]) : null, instructions, options } };
}

const AS_INSTRUCTIONS = `If you meant them as instructions, put the words on the line below ${spelt()}.`;
const OPTIONS = ["--agent", "--model", "--budget"];
const SYNONYMS = new Map(
  Object.entries({ stop: "cancel", abort: "cancel", lgtm: "approve", rerun: "retry", resume: "retry", "?": "help" }),
);

/** Options count at either end. In the midst of a sentence, or in backticks, they are part of it. */
function withoutOptions(words: string[], options: Words["options"]): string[] {
  // Phones turn two hyphens into a dash.
  const left = words.flatMap((word) => {
    const [, name, value] = /^(?:--|[—–])(agent|model|budget)(?:=(.*))?$/i.exec(word) ?? [];
    return name ? [`--${name.toLowerCase()}`, ...(value ? [value] : [])] : [word];
  });
  while (left[0]?.startsWith("--")) setOption(options, left.splice(0, 2));
  const isOption = (word: string = ""): boolean =>
    OPTIONS.some((known) => distance(word, known) <= 2) && word.startsWith("--");
  while (isOption(left.at(-2))) setOption(options, left.splice(-2));
  if (OPTIONS.includes(left.at(-1) ?? "")) setOption(options, left.splice(-1));
  return left;
}

function setOption(options: Words["options"], [name = "", written = ""]: string[]): void {
  if (!OPTIONS.includes(name)) {
    const remedy = name === "--help" ? `Did you mean ${spelt("help")}?` : suggestion(name, OPTIONS);
    throw new UserError({ cause: `${quoted(name)} is not an option.`, remedy });
  }
  const value = written.replace(/^["'`]|["'`]$/g, "");
  const key = name === "--budget" ? "budgetUsd" : name === "--agent" ? "agent" : "model";
  const refuse = (cause: string, remedy: string): never => {
    throw new UserError({ cause: `\`${name}\` ${cause}.`, remedy });
  };
  if (value === "" || value.startsWith("--")) refuse("has no value", "Write one after it.");
  if (key in options) refuse("is given twice", "Give it once.");
  if (key === "budgetUsd") {
    const usd = Number(/^\$?(\d{1,9}(?:\.\d+)?|\.\d+)(?:\$|usd)?$/i.exec(value)?.[1]);
    options[key] = usd > 0 ? usd : refuse(`is ${quoted(value)}`, "Give US dollars above zero, as in `--budget 2.50`.");
  } else if (key === "model") {
    options[key] = modelName.safeParse(value).data ?? refuse(`is ${quoted(value)}`, "Give a model's name.");
  } else options[key] = value;
}

/** One word, or two where a task may follow, is likelier a slip than an instruction when it is near a command. */
function refuseTypo(words: string[]): void {
  const typed = (bare(words[0] ?? "") || (words[0] ?? "")).toLowerCase();
  const letters = (word: string): string => [...word].sort().join("");
  const isNear = (name: string): boolean =>
    distance(typed, name) <= (name.length > 5 ? 2 : 1) ||
    (letters(typed) === letters(name) && distance(typed, name) === 2);
  const meant = commands.find(({ name }) => name !== "" && (SYNONYMS.get(typed) === name || isNear(name)));
  if (!meant || words.length > (meant.takes.includes("TASK") ? 2 : 1)) return;
  throw new UserError({
    cause: `${quoted(typed)} is not a command.`,
    remedy: `Did you mean ${spelt([meant.name, ...words.slice(1).map(bare)].join(" "))}? ${AS_INSTRUCTIONS}`,
  });
}

function bare(word: string): string {
  return word.replace(/^`|`?[.!,:?]*$/g, "");
}
