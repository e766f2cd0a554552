import type { Problem } from "../../util/errors.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import type { Value } from "./document.ts";
import type { Shape } from "./shape.ts";

/** A single value as the type that its schema expects, whatever type YAML would give it. */
export function conformScalar(value: Value, shape: Shape): string | number | boolean | Problem {
  if (value.kind !== "scalar") {
    const join = shape.form === "command" ? "Join several commands with `&&`." : "Give only one.";
    return {
      cause: `It must be a single value, but is a ${value.kind}.`,
      remedy: `${join} Put text in quotes if it starts with a bracket or holds \`: \`.`,
    };
  }
  const text = value.text.trim();
  if (shape.type === "boolean") return truthOf(text) ?? not(text, "true or false", "Write `true` or `false`.");
  if (shape.type !== "string") return numberOf(text, shape);
  if (shape.enum) {
    const choice = shape.enum.find((each) => each === text.toLowerCase());
    return choice ?? not(text, "one of the choices", suggestion(text, shape.enum));
  }
  // `test: true` looks like a switch, and as a command it would pass whatever the code does.
  if (shape.form === "command" && value.bare && truthOf(text) !== undefined) {
    return {
      cause: `${quoted(text)} looks like a switch, but would run as a shell command.`,
      remedy: `Write the command to run, or remove the key. For that very command, write it in quotes: "${text}".`,
    };
  }
  return value.text;
}

function truthOf(text: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(text)) return true;
  return /^(false|no|off)$/i.test(text) ? false : undefined;
}

function numberOf(text: string, shape: Shape): number | Problem {
  const digits = shape.form === "money" ? text.replace(/^(?:US ?\$|USD|\$) ?| ?(?:USD|\$)$/gi, "") : text;
  const number = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(digits) ? Number(digits) : Number.NaN;
  if (!Number.isFinite(number)) {
    const kind = shape.form === "money" ? "an amount of US dollars" : "a number";
    return not(text, kind, "Write digits with no commas, and a point before any decimals.");
  }
  if (shape.type === "integer" && !Number.isInteger(number)) return not(text, "a whole number", "Round it.");
  return number;
}

function not(text: string, kind: string, remedy: string): Problem {
  return { cause: `${quoted(text)} is not ${kind}.`, remedy };
}
