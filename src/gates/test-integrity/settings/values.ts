import type { Node } from "@vscode/tree-sitter-wasm";
import { parseJson, parseToml, parseYaml } from "../../../util/documents.ts";
import { grammarFor, parse } from "../source/parser.ts";

/** One value of a settings file, in any format. Each item of a list is a setting of its own. */
export interface Setting {
  /** The keys that lead to it, joined by dots. */
  key: string;
  value: string;
}

export async function readSettings(path: string, text: string): Promise<Setting[]> {
  const isJson = /\.json[c5]?$/.test(path) || (/rc$/.test(path) && /^\s*[{/]/.test(text));
  const json = isJson ? parseJson(text) : undefined;
  if (json !== undefined) return flatten(json, []);
  if (path.endsWith(".toml")) return flatten(parseToml(text), []);
  if (/\.ya?ml$|(?:eslint|prettier)rc$/.test(path) && !isJson) return flatten(parseYaml(text), []);
  // JSON with comments is a JavaScript expression.
  const grammar = isJson ? "javascript" : grammarFor(path);
  if (!grammar) return readLines(text);
  using tree = await parse(grammar, isJson ? `(${text}\n)` : text);
  return readCode(tree.root, []);
}

function flatten(value: unknown, keys: string[]): Setting[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, keys));
  if (value === undefined || value === null) return [];
  if (typeof value !== "object") return [{ key: keys.join("."), value: String(value) }];
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...keys, key]));
}

/** The literals and names in a program, under the keys, variables and calls that hold them. */
function readCode(node: Node | null, keys: string[]): Setting[] {
  if (!node || /^(?:comment|import_)/.test(node.type)) return [];
  const unquote = (text: string): string => text.replace(/^r?["'`]|["'`]$/g, "").replaceAll("\\\\", "\\");
  if (node.namedChildCount === 0 || /^(?:string|regex)$/.test(node.type)) {
    return /^(?:object|array|arguments|list)$/.test(node.type)
      ? []
      : [{ key: keys.join("."), value: unquote(node.text) }];
  }
  const field = (...names: string[]): Node | null =>
    names.map((name) => node.childForFieldName(name)).find(Boolean) ?? null;
  if (!/^(?:pair|(?:augmented_)?assignment|call(?:_expression)?)$/.test(node.type)) {
    return node.namedChildren.flatMap((child) => readCode(child, keys));
  }
  const key = unquote(field("key", "left", "function")?.text.slice(0, 100) ?? "");
  // In ESLint's flat format, `ignores` beside other keys holds for that block alone.
  const isLocal =
    key === "ignores" && node.parent?.namedChildren.some((other) => /^(?:files|rules)\b/.test(other?.text ?? ""));
  return readCode(field("value", "right", "arguments"), [...keys, ...(isLocal ? ["overrides"] : []), key]);
}

/** An INI file. In any other, each line is a value. */
function readLines(text: string): Setting[] {
  let [section, key] = ["", ""];
  return text.split("\n").flatMap((line) => {
    if (/^\s*(?:[#;]|\/\/|$)/.test(line)) return [];
    const heading = /^\[(.*)\]\s*$/.exec(line)?.[1];
    const [, name, rest = line] = /^([\w.-]+) *=(.*)/.exec(line) ?? [];
    section = heading ?? section;
    key = name ?? (/^\s/.test(line) ? key : "");
    if (heading !== undefined) return [];
    const values = key === "" || /opts|commands|options/.test(key) ? [rest.trim()] : rest.split(/[\s,]+/);
    return values.filter(Boolean).map((value) => ({ key: [section, key].filter(Boolean).join("."), value }));
  });
}

export function settingText({ key, value }: Setting): string {
  return key ? `${key} = ${value}` : value;
}
