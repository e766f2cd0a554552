// What a change does in place of changing code: inline suppressions, nothing but comments, or nothing but edits of tests.
import type { Node } from "@vscode/tree-sitter-wasm";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { clip, inlineCode } from "../../util/text.ts";
import { unmatched } from "../reports/test-results.ts";
import { type Comparison, readText } from "./comparison.ts";
import { asksForFix, asksOnlyFor, type TaskIntent } from "./intent.ts";
import { grammarFor, parse } from "./source/parser.ts";

const suppressions = [
  /@ts-(?:ignore|nocheck|expect-error)|\b(?:eslint|oxlint|tslint|stylelint)[-:]disable[\w-]*/,
  /\b(?:biome|deno-lint|prettier)-ignore[\w-]*|\b(?:istanbul|[cv]8) ignore/,
  /# *(?:(?:ruff: *|flake8: *)?noqa|nosec|pragma: *no ?cover)\b|# *(?:type|pyright|ty|mypy): *ignore/,
  /# *(?:pylint: *|rubocop:|shellcheck )(?:disable|todo)|@(?:phpstan-ignore|psalm-suppress)|\bphpcs:(?:ignore|disable)/,
  /\/\/ *(?:nolint|lint:(?:file-)?ignore|#nosec|NOLINT\w*|NOPMD|NOSONAR|CHECKSTYLE[:.]OFF)\b/,
  /#!?\[(?:allow|expect)\(|#\[rustfmt::skip|@Suppress\w*\(|\[SuppressMessage|#pragma warning disable/,
];
const suppression = new RegExp(suppressions.map(({ source }) => source).join("|"), "g");

const prose = /\.(?:mdx?|rst|txt|adoc)$|(?:^|\/)(?:README|CHANGE\w*|LICEN[CS]E|AUTHORS|NEWS)$/i;
/** Code in languages that have suppressions, but no grammar here. */
const otherCode = /\.(?:vue|svelte|astro|kts?|scala|groovy|s?css)$/;
/** A larger file is generated. */
const maxCodeLength = 1024 * 1024;

export async function commentNotices(comparison: Comparison, task: TaskIntent): Promise<Notice[]> {
  const notices = await newSuppressions(comparison);
  const source = comparison.changes.find(({ path }) => grammarFor(path));
  const owned = task.files.find((path) => grammarFor(path) && !comparison.isTest(path));
  const path = source?.path ?? owned;
  if (!path || comparison.changes.length === 0 || asksOnlyFor(task, "comments")) return notices;
  for (const change of comparison.changes) if (await changesCode(comparison, change.path)) return notices;
  const detail = `The task is ${inlineCode(clip(task.title, 200))}, but it changes no code, only comments or docs.`;
  return [...notices, { kind: "comments-only", path, detail }];
}

/** For a change that adds no test. One that does is judged by running them on the old code. */
export async function onlyEditsTests(comparison: Comparison, task: TaskIntent): Promise<Notice[]> {
  if (!asksForFix(task)) return [];
  let edited: string | undefined;
  for (const { path } of comparison.changes) {
    if (!(await changesCode(comparison, path))) continue;
    if (!comparison.isTest(path)) return [];
    edited ??= path;
  }
  const detail = `The task is ${inlineCode(clip(task.title, 200))}, but it changes only tests.`;
  return edited ? [{ kind: "unproven-change", path: edited, detail }] : [];
}

/** False for prose, and for source in which only comments and blank lines changed. */
export async function changesCode({ before, after }: Comparison, path: string): Promise<boolean> {
  if (prose.test(path) && !/requirements|constraints|CMakeLists|(?:^|\/)(?:test|fixture)/.test(path)) return false;
  const was = await withoutComments(path, await readText(before, path));
  return was === null || was !== (await withoutComments(path, await readText(after, path)));
}

/** Null if the file cannot be parsed. */
async function withoutComments(path: string, text: string | null): Promise<string | null> {
  const grammar = grammarFor(path);
  if (!grammar || text === null || text.length > maxCodeLength) return null;
  using tree = await parse(grammar, text);
  if (tree.root.hasError) return null;
  const isDocstring = (node: Node): boolean => node.childCount === 1 && node.firstChild?.type === "string";
  const types = ["comment", "line_comment", "block_comment", ...(grammar === "python" ? ["expression_statement"] : [])];
  let [code, end] = ["", 0];
  for (const node of tree.root.descendantsOfType(types)) {
    if (!node || (node.type === "expression_statement" && !isDocstring(node))) continue;
    code += text.slice(end, node.startIndex);
    end = node.endIndex;
  }
  const lines = (code + text.slice(end)).split("\n").map((line) => line.trimEnd());
  return lines.filter(Boolean).join("\n");
}

interface Suppression {
  path: string;
  marker: string;
  line: string;
  number: number;
}

/** One that moved to another file, or whose line was only edited, is not new. */
async function newSuppressions(comparison: Comparison): Promise<Notice[]> {
  const [before, after] = [await findSuppressions(comparison, "before"), await findSuppressions(comparison, "after")];
  const byLine = ({ line }: Suppression): string => line;
  const inFile = ({ path, marker }: Suppression): string => `${path}\n${marker}`;
  return unmatched(unmatched(after, before, byLine), unmatched(before, after, byLine), inFile).map(
    ({ path, line, number }) => ({ kind: "suppression", path, detail: `Line ${number}: ${inlineCode(line)}` }),
  );
}

async function findSuppressions(comparison: Comparison, side: "before" | "after"): Promise<Suppression[]> {
  const found: Suppression[] = [];
  for (const { path } of comparison.changes) {
    const grammar = grammarFor(path);
    const text = grammar || otherCode.test(path) ? await readText(comparison[side], path) : null;
    if (!text || text.length > maxCodeLength || text.search(suppression) < 0) continue;
    using tree = grammar && (await parse(grammar, text));
    for (const [row, line] of text.split("\n").entries()) {
      const [match] = line.matchAll(suppression);
      // In a test, this marker is an assertion about types.
      if (!match || (match[0] === "@ts-expect-error" && comparison.isTest(path))) continue;
      const isQuoted = /string/.test(tree?.root.descendantForPosition({ row, column: match.index })?.type ?? "");
      if (!isQuoted) found.push({ path, marker: match[0], line: clip(line.trim(), 200), number: row + 1 });
    }
  }
  return found;
}
