// What the reader of one tool's settings is given and returns, and the file formats that several of them share.
import { isAbsolute } from "node:path";
import { XMLParser } from "fast-xml-parser";
import type { OperatorSettings } from "../../config/settings.ts";
import { valueAt } from "../../util/documents.ts";
import { readTextOrEmpty } from "../../util/host-files.ts";
import type { RegistryKind } from "./defaults.ts";

export type Env = OperatorSettings["env"];

export interface RunnerEnv {
  env: Env;
  home: string;
  config: string;
  /** Where a process finds the proxy, if there is a sandbox. */
  proxy?: URL;
}

export interface ToolSettings {
  addresses: (string | undefined)[];
  mirrors?: Partial<Record<RegistryKind, string>>;
  env?: Env;
  homeFiles?: Env;
  certificates?: (string | undefined)[];
}

export function absolutePath(value: unknown): string | undefined {
  return typeof value === "string" && isAbsolute(value) ? value : undefined;
}

/** `key = value` lines of any section, with indented continuations. A later file wins. */
export function keyValues(files: string[]): Record<string, string> {
  const lines = files.flatMap((file) => [
    ...readTextOrEmpty(file)
      .replace(/\r?\n[ \t]+(?=https?:)/g, " ")
      .matchAll(/^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*["']?(.*?)["']?[ \t]*$/gm),
  ]);
  return Object.fromEntries(lines.map(([, key, value]) => [key, value]));
}

export function words(value: unknown): string[] {
  return typeof value === "string" ? (value.match(/\S+/g) ?? []) : [];
}

/** An element's attributes, and the text of its children. */
export type XmlFields = Partial<Record<string, string>>;

/** Undefined for a missing or broken file: its own tool will say what is wrong. */
export function readXml(file: string): unknown {
  const parser = new XMLParser({ ignoreAttributes: false, attributeNamePrefix: "", parseTagValue: false });
  try {
    return parser.parse(readTextOrEmpty(file));
  } catch {
    return undefined;
  }
}

/** Every element at a path below any of the parents. */
export function elementsAt(parents: unknown[], ...path: string[]): unknown[] {
  return path.reduce((found, name) => found.flatMap((parent) => valueAt(parent, name) ?? []), parents);
}

/** The named fields of an element, and no others, since the rest may be credentials. */
export function xmlFields(element: unknown, ...names: string[]): XmlFields {
  const entries = names.map((name) => [name, valueAt(element, name)]);
  return Object.fromEntries(entries.filter(([, value]) => typeof value === "string"));
}

/** `content` is text, or a list of elements. Without any, and without attributes, the element is left out. */
export function xmlElement(name: string, content: string | string[] = "", attributes: XmlFields = {}): string {
  const escaped = (text: string): string => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const inner = typeof content === "string" ? escaped(content) : content.join("");
  const pairs = Object.entries(attributes).map(([key, value]) => (value ? ` ${key}="${escaped(value)}"` : ""));
  return inner || pairs.length > 0 ? `<${name}${pairs.join("")}>${inner}</${name}>\n` : "";
}
