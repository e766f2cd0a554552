import type { Node } from "@vscode/tree-sitter-wasm";
import { parse } from "./parser.ts";

const testAttribute = /^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest)\b)/;

/**
 * A Rust file with its own tests replaced by those of another version of it.
 * Null if it is not Rust, if either version does not parse, or if both have the same tests.
 */
export async function withTestsOf(path: string, code: string, testsFrom: string): Promise<string | null> {
  if (!path.endsWith(".rs")) return null;
  const [own, other] = [await splitInlineTests(code), await splitInlineTests(testsFrom)];
  return own && other && own.tests !== other.tests ? `${own.code.trimEnd()}\n\n${other.tests}` : null;
}

/** Parts the top-level items that only tests compile from the rest of a Rust file. Null if it does not parse. */
export async function splitInlineTests(text: string): Promise<{ code: string; tests: string } | null> {
  using tree = await parse("rust", text);
  if (tree.root.hasError) return null;
  const parts = { code: "", tests: "" };
  let [start, isTest] = [0, false];
  for (const node of tree.root.namedChildren as Node[]) {
    // Attributes and comments are siblings of the item that they belong to.
    if (node.type === "attribute_item") isTest ||= testAttribute.test(node.text);
    if (node.type === "attribute_item" || (node.isExtra && !node.childForFieldName("inner"))) continue;
    const item = text.slice(start, node.endIndex);
    if (isTest) parts.tests += `${item.trim()}\n`;
    else parts.code += item;
    [start, isTest] = [node.endIndex, false];
  }
  return parts;
}
