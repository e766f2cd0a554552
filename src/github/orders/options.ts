import { distance } from "fastest-levenshtein";
import { parseBudget, parseModel } from "../../config/run-options.ts";
import { UserError } from "../../util/errors.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import { orchestrate } from "../messages/words.ts";
import type { Words } from "./order.ts";

const optionNames = ["--agent", "--model", "--budget"];

/**
 * Moves the options at either end of the words into `options`, and gives the other words. In the midst of a sentence,
 * or in backticks, an option is part of it.
 */
export function takeOptions(words: string[], options: Words["options"]): string[] {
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

function setOption(options: Words["options"], [name = "", written = ""]: string[]): void {
  if (!optionNames.includes(name)) {
    const remedy = name === "--help" ? `Did you mean ${orchestrate("help")}?` : suggestion(name, optionNames);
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
    options[key] =
      parseBudget(value) ?? refuse(`is ${quoted(value)}`, "Give US dollars above zero, as in `--budget 2.50`.");
  } else if (key === "model") {
    options[key] = parseModel(value) ?? refuse(`is ${quoted(value)}`, "Give a model's name.");
  } else options[key] = value;
}
