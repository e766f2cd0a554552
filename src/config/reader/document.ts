import type { CST, ParsedNode, Scalar, YAMLError } from "yaml";
import { Composer, isAlias, isMap, isScalar, Lexer, LineCounter, Parser } from "yaml";
import { quoted } from "../../util/quoting.ts";
import { decode, hasInvalidBytes } from "./decode.ts";
import type { FileError } from "./errors.ts";
import { InvalidFile } from "./errors.ts";
import { checkFileSize, fileLimits, tooDeep, tooLarge } from "./limits.ts";

/** YAML or JSON as values with line numbers, with aliases and merge keys resolved. */
export function parseDocument(file: string, content: string | Uint8Array): Value {
  checkFileSize(file, Buffer.byteLength(content));
  const text = stripFence(decode(content));
  const { root, lineAt } = parseSyntax(file, text);
  return new ValueBuilder(file, text, lineAt, hasInvalidBytes(content)).build(root, 1, 0);
}

/** `unquoted` is all that was written for a value with no quotes, where YAML reads less. */
export type Value = { line: number; anchored?: boolean; unquoted?: string } & (
  | { kind: "empty" }
  /** `text` is as written, so that `007` and `4.10` survive. `typed` is what YAML makes of it. */
  | { kind: "scalar"; text: string; typed: unknown; bare: boolean }
  | { kind: "list"; items: Value[] }
  | { kind: "map"; entries: MapEntry[] }
);

/** Duplicates are kept, since the schema decides which keys are the same. A map's own entries come before merged ones. */
export interface MapEntry {
  key: string;
  line: number;
  value: Value;
  /** Equal for entries that were written in one map. */
  source: object;
}

const quoteIt = "Put the whole value in quotes.";

class ValueBuilder {
  private readonly anchors = new Map<string, { value: Value; values: number; characters: number }>();
  private aliases = 0;
  private values = 0;
  private characters = 0;

  constructor(
    private readonly file: string,
    private readonly text: string,
    private readonly lineAt: (offset: number) => number,
    private readonly hasInvalidBytes: boolean,
  ) {}

  build(node: ParsedNode | null, outerLine: number, depth: number): Value {
    if (node === null) return { kind: "empty", line: outerLine };
    const line = this.lineAt(node.range[0]);
    if (depth > fileLimits.depth) this.fail({ line, ...tooDeep });
    if (isAlias(node)) return this.resolveAlias(node.source, line);
    // Otherwise the gate `! grep TODO src` would lose its `!`.
    if (node.tag && !/^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/.test(node.tag)) {
      this.fail({ line, cause: `YAML reads ${quoted(node.tag)} as a tag, not as text.`, remedy: quoteIt });
    }
    const { values, characters } = this;
    const value = this.buildValue(node, line, depth);
    this.count(1, value.kind === "scalar" ? value.text.length : 0, line);
    if (!node.anchor) return value;
    this.anchors.set(node.anchor, { value, values: this.values - values, characters: this.characters - characters });
    return { ...value, anchored: true };
  }

  private buildValue(
    node: Exclude<ParsedNode, { source: string; resolve: unknown }>,
    line: number,
    depth: number,
  ): Value {
    if (isScalar(node)) {
      const unquoted = wholeText(node, this.text);
      if (node.value === null) return { kind: "empty", line, unquoted };
      if (node.source.includes("\0") || (this.hasInvalidBytes && node.source.includes("\uFFFD"))) {
        const cause = `${quoted(node.source)} holds a NUL, or bytes that are not UTF-8 or UTF-16.`;
        this.fail({ line, cause, remedy: "Remove them, or save the file as UTF-8." });
      }
      return { kind: "scalar", line, unquoted, text: node.source, typed: node.value, bare: node.type === "PLAIN" };
    }
    if (!isMap(node)) return { kind: "list", line, items: node.items.map((item) => this.build(item, line, depth + 1)) };

    const own: MapEntry[] = [];
    const merged: MapEntry[][] = [];
    for (const pair of node.items) {
      const key = this.build(pair.key, line, depth + 1);
      if (key.kind !== "scalar") this.fail({ line: key.line, cause: "A key here is not a name.", remedy: quoteIt });
      const value = this.build(pair.value, key.line, depth + 1);
      if (key.text === "<<" && key.bare) merged.push(this.merged(value));
      else own.push({ key: key.text, line: key.line, value, source: node });
    }
    return { kind: "map", line, entries: own.concat(merged.flat()) };
  }

  private merged(value: Value): MapEntry[] {
    return (value.kind === "list" ? value.items : [value]).flatMap((map) => {
      if (map.kind !== "map") {
        this.fail({ line: value.line, cause: "`<<` can merge only maps.", remedy: "Give it the alias of a map." });
      }
      return map.entries;
    });
  }

  private resolveAlias(name: string, line: number): Value {
    const target = this.anchors.get(name);
    if (!target) {
      const cause = `YAML reads ${quoted(`*${name}`)} as an alias, and no such anchor is complete above it.`;
      this.fail({ line, cause, remedy: "If it is a glob, put it in quotes." });
    }
    if (++this.aliases > fileLimits.aliases) {
      this.fail({ line, cause: `It has more than the limit of ${fileLimits.aliases} aliases.`, remedy: "Use fewer." });
    }
    this.count(target.values, target.characters, line);
    return { ...target.value, line };
  }

  private count(values: number, characters: number, line: number): void {
    this.values += values;
    this.characters += characters;
    if (this.values <= fileLimits.values && this.characters <= fileLimits.characters) return;
    this.fail({ line, ...tooLarge });
  }

  private fail(error: FileError): never {
    throw new InvalidFile(this.file, [error]);
  }
}

/** A plain scalar with the anchor, the comments and the line breaks that YAML takes out of it. */
function wholeText({ type, range, anchor, comment, commentBefore }: Scalar.Parsed, text: string): string | undefined {
  if (type !== "PLAIN") return undefined;
  const [start, valueEnd, commentEnd] = range;
  const isWord = anchor !== undefined && !text.includes(`*${anchor}`);
  const lines = text.slice(start, comment ? commentEnd : valueEnd).split("\n");
  if (!isWord && !comment && !commentBefore && lines.length === 1) return undefined;
  const before = (commentBefore?.split("\n") ?? []).map((line) => line && `#${line}`);
  const whole = [...before, ...lines.map((line) => line.trim())].join("\n").trim();
  return isWord ? `&${anchor} ${whole}` : whole;
}

/** The text's one document, or null for an empty one. JSON is YAML too. */
function parseSyntax(file: string, text: string): { root: ParsedNode | null; lineAt(offset: number): number } {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const documents = [...new Composer({ uniqueKeys: false }).compose(tokenize(file, text, lines), true)];

  // Later syntax errors mostly follow from the first.
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new InvalidFile(file, [syntaxError(error, lineAt(error.pos[0]), text)]);

  const [root = null, second] = documents.flatMap(({ contents }) =>
    contents && !(isScalar(contents) && contents.value === null) ? [contents] : [],
  );
  if (!second) return { root, lineAt };
  const cause = "A second YAML document starts here.";
  throw new InvalidFile(file, [{ line: lineAt(second.range[0]), cause, remedy: "Remove the `---` and join the two." }]);
}

/** It feeds the parser step by step, so that a file far past a limit is refused before it is all parsed. */
function* tokenize(file: string, text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let lexemes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    const isTooDeep = parser.stack.length > 2 * fileLimits.depth;
    if (isTooDeep || ++lexemes > 6 * fileLimits.values) {
      throw new InvalidFile(file, [{ line: lines.lineStarts.length, ...(isTooDeep ? tooDeep : tooLarge) }]);
    }
  }
  yield* parser.end();
}

/** Removes a code fence that was pasted with the text. Lines keep their numbers. */
function stripFence(text: string): string {
  const [, before, body] = /^(\n*)`{3,}[\w-]* *(\n.*\n)`{3,}$/s.exec(text.trimEnd()) ?? [];
  return body === undefined ? text : before + body;
}

function syntaxError({ code, message }: YAMLError, line: number, text: string): FileError {
  if (code === "TAB_AS_INDENT") {
    return { line, cause: "YAML does not allow tabs as indentation.", remedy: "Indent with spaces." };
  }
  // A no-break space is invisible, and YAML may report the error many lines later.
  const invisible = text.split("\n").findIndex((each) => /^[ -]*\u00a0|:\u00a0/.test(each)) + 1;
  if (invisible > 0) {
    const cause = "It has a no-break space (U+00A0) where YAML needs a space.";
    return { line: invisible, cause, remedy: "Type the space again." };
  }
  return {
    line,
    cause: `This is not valid YAML or JSON: ${quoted(message, 160)}.`,
    remedy: "Check the indentation and brackets, and quote any value that holds `: ` or starts with a symbol.",
  };
}
