// Reads what others wrote. A text that is missing or broken reads as nothing: its own tool will say what is wrong.

export function parseJson(text: string): unknown {
  return orNothing(() => JSON.parse(text.replace(/^\uFEFF/, "")));
}

export async function parseToml(text: string): Promise<unknown> {
  if (text === "") return undefined;
  const { parse } = await import("smol-toml");
  return orNothing(() => parse(text));
}

export async function parseYaml(text: string): Promise<unknown> {
  if (text === "") return undefined;
  const { parse } = await import("yaml");
  return orNothing(() => parse(text, { logLevel: "error" }));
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

function orNothing(parse: () => unknown): unknown {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
