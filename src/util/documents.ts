// Lenient parsing of other tools' files. A missing or broken one gives undefined: its own tool will say what is wrong.
import { parse as toml } from "smol-toml";
import { parse as yaml } from "yaml";
import type { ZodType } from "zod";

export function parseJson(text: string): unknown {
  return orUndefined(() => JSON.parse(text.replace(/^\uFEFF/, "")));
}

/** Null for what is missing, is not JSON, or has another shape. */
export function parseJsonAs<Value>(schema: ZodType<Value>, text: string | Buffer | undefined): Value | null {
  const parsed = parseJson(String(text));
  return parsed === undefined ? null : (schema.safeParse(parsed).data ?? null);
}

export function parseToml(text: string): unknown {
  return text === "" ? undefined : orUndefined(() => toml(text));
}

export function parseYaml(text: string): unknown {
  return text === "" ? undefined : orUndefined(() => yaml(text, { logLevel: "error" }));
}

export function valueAt(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isTable(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), value);
}

export function keysAt(value: unknown, ...keys: string[]): string[] {
  const table = valueAt(value, ...keys);
  return isTable(table) ? Object.keys(table) : [];
}

export function stringsAt(value: unknown, ...keys: string[]): string[] {
  const list = valueAt(value, ...keys);
  return Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function orUndefined(parse: () => unknown): unknown {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
