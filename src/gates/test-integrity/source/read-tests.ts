// Reads a file's tests with its language's query. The queries, in `queries/`, share these captures:
//   @test, @title, @body      a test and its parts         @not-test          only named like one
//   @assertion, @call         what can fail
//   @skip, @skip.maybe        the tests that it holds, or else the test that holds it
//   @skip.within              only the tests that it holds @skip.file(.maybe) every test
//   @dead, @return            code that is not reached     @caught            code whose failure is swallowed
//   @start                    may be what runs the suite   @focus             a mark such as `.only`
//   @comment, @import         left out of comparisons      @test-only         test code in a file of other code
import { readFileSync } from "node:fs";
import { join } from "node:path";
import treeSitter, { type Node, type Query } from "@vscode/tree-sitter-wasm";
import { packageRoot } from "../../../util/package.ts";
import { grammarFor, parse, type SyntaxTree } from "./parser.ts";
import { conditionalLevel, enclosingBranch, highestLevel, isBranch, type SkipLevel } from "./skips.ts";

/** A test as its file declares it. */
export interface TestCase {
  path: string;
  title: string;
  /** Without its title. */
  text: string;
  assertions: string[];
  skipped: SkipLevel;
  /** It may end before its first assertion, by a `return` or a skip in a hook. */
  guarded: boolean;
  /** Nothing in it can fail. */
  empty: boolean;
}

export interface TestSource {
  /** Without comments and imports. */
  text: string;
  /** The part of `text` that is in no test. */
  shared: string;
  imports: string;
  cases: TestCase[];
  assertions: string[];
  starts: string[];
  focusMarks: number;
  skipped: SkipLevel;
  syntax: "parsed" | "invalid" | "unknown";
}

interface Span {
  start: number;
  end: number;
}

type Declaration = Span & { title: string; bodyStart: number | undefined };
type Located = TestCase & Declaration;

interface Captures {
  nodes(name: string): Node[];
  spans(...names: string[]): Span[];
  declared: Declaration[];
}

const maxParsedLength = 2 * 1024 * 1024;
const queries = new Map<string, Query>();

const tautologies = [
  /^(?:assert(?:\.ok|True|!)?|Assert\.(?:Is)?True|expect)[ (]*(?:true|True|1)\b\)?(?:\.toBe(?:Truthy\(|\(true)\))?;?$/,
  /^[\w.]+!?\((\w+), ?\1\);?$/,
  /^assert (\w+) == \1$/,
  /^expect\((\w+)\)\.to\w+\(\1\)$/,
];

export function unreadSource(text: string, syntax: TestSource["syntax"] = "unknown"): TestSource {
  return {
    text,
    shared: text,
    imports: "",
    cases: [],
    assertions: [],
    starts: [],
    focusMarks: 0,
    skipped: "no",
    syntax,
  };
}

/** With `inline`, the file is code that may also hold tests, and all else in it is left out. */
export async function readTests(path: string, content: string, inline: boolean = false): Promise<TestSource> {
  const grammar = /^#!.*sh\b/.test(content) ? "bash" : grammarFor(path);
  if (!grammar || grammar === "cpp") return unreadSource(content);
  if (content.length > maxParsedLength) return unreadSource(inline ? "" : content, "invalid");
  using tree = await parse(grammar, content);
  const { nodes, spans, declared } = runQuery(tree);
  const code = blank(content, coverage(content, spans("comment", "import")), 1);
  const text = inline ? blank(code, coverage(content, [...spans("test-only"), ...declared]), 0) : code;
  const slice = ({ start, end }: Span): string => text.slice(start, end);

  const skipped =
    nodes("skip.file").length > 0 ? "always" : highestLevel(nodes("skip.file.maybe").map(conditionalLevel));
  const cases = declared.map(({ title, ...span }): Located => {
    const name = title.replace(/^(["'`])(.*)\1$/s, "$2").replace(/\\(.)/g, "$1");
    // With no body of its own, it names a function that is defined elsewhere.
    const empty = span.bodyStart !== undefined;
    return {
      ...span,
      path,
      title: name,
      text: slice(span).replace(title, ""),
      assertions: [],
      skipped,
      guarded: false,
      empty,
    };
  });
  const innermost: (Located | undefined)[] = new Array(content.length);
  for (const test of cases) innermost.fill(test, test.start, test.end);

  // What follows a `return` in its block is never reached.
  const unreached = nodes("return").flatMap(({ endIndex, parent }) =>
    parent && !isBranch(parent) ? { start: endIndex, end: parent.endIndex } : [],
  );
  const idle = coverage(content, [...spans("dead", "caught"), ...unreached]);
  const checks = outermost(spans("assertion")).filter((span) => !idle[span.start] && slice(span).trim() !== "");
  const asserted = coverage(content, checks);
  const assertions = checks.filter((span) => !isTautology(slice(span)));
  for (const span of assertions) innermost[span.start]?.assertions.push(slice(span));
  for (const { start } of [...assertions, ...spans("call").filter(({ start }) => !idle[start] && !asserted[start])]) {
    // A nested test is a call in the test that holds it.
    const test = innermost[start - 1];
    if (test && start >= (test.bodyStart ?? 0)) test.empty = false;
  }
  for (const { start } of spans("return")) {
    const test = innermost[start];
    if (test?.assertions.length && !asserted.subarray(test.start, start).includes(1)) test.guarded = true;
  }
  markSkips(cases, innermost, nodes);

  const inTests = coverage(content, cases);
  const starts = spans("start").filter(
    ({ start, end }) => !asserted[start] && !inTests.subarray(start, end).includes(1),
  );
  const imports = inline ? [] : nodes("import").map((node) => node.text);
  return {
    text,
    shared: blank(text, inTests, 1),
    imports: imports.join("\n"),
    cases,
    assertions: assertions.map(slice),
    starts: starts.map(slice),
    focusMarks: nodes("focus").length,
    skipped,
    syntax: tree.root.hasError ? "invalid" : "parsed",
  };
}

function markSkips(cases: Located[], innermost: (Located | undefined)[], nodes: Captures["nodes"]): void {
  const byEnd = new Map(cases.map((test) => [test.end, test]));
  let skipsInHook = false;
  for (const name of ["skip.maybe", "skip.within", "skip"]) {
    for (const node of nodes(name)) {
      const { start, end } = spanOf(node);
      const held = Array.from({ length: end - start }, (_, index) => byEnd.get(end - index) ?? []).flat();
      const marked = held.length > 0 || name === "skip.within" ? held : [innermost[start] ?? []].flat();
      const always = name === "skip.within" || (name === "skip" && !enclosingBranch(node));
      const level = always ? "always" : conditionalLevel(node);
      for (const test of marked) test.skipped = highestLevel([test.skipped, level]);
      skipsInHook ||= name === "skip" && marked.length === 0 && /^(?:this|self)\.|^skip/.test(node.text);
    }
  }
  if (skipsInHook) for (const test of cases) test.guarded = true;
}

function runQuery({ grammar, language, root }: SyntaxTree): Captures {
  const name = grammar === "typescript" || grammar === "tsx" ? "javascript" : grammar;
  const file = join(packageRoot, "dist", "queries", `${name}.scm`);
  const query = queries.get(grammar) ?? new treeSitter.Query(language, readFileSync(file, "utf8"));
  queries.set(grammar, query);
  const captured = new Map<string, Node[]>(query.captureNames.map((name) => [name, []]));
  const nodes = (name: string): Node[] => captured.get(name) ?? [];
  const tests = new Map<number, Declaration>();
  for (const { captures } of query.matches(root)) {
    for (const { name, node } of captures) nodes(name).push(node);
    const find = (part: string): Node | undefined => captures.find(({ name }) => name === part)?.node;
    const test = find("test");
    const item = test && itemOf(test);
    if (!test || !item || tests.get(item.id)?.bodyStart) continue;
    // Python's decorators are outside the function, and may hold its table.
    const whole = grammar === "python" && item.parent?.type === "decorated_definition" ? item.parent : test;
    const title = find("title") ?? item.childForFieldName("name");
    // An empty Ruby method has no body, only its `end`.
    const body = find("body") ?? item.childForFieldName("body") ?? (item.type === "method" ? item.lastChild : null);
    tests.set(item.id, { ...spanOf(whole), title: title?.text ?? "", bodyStart: body?.startIndex });
  }
  for (const { id } of nodes("not-test")) tests.delete(id);
  const declared = [...tests.values()].sort((a, b) => a.start - b.start);
  return { nodes, spans: (...names) => names.flatMap((name) => nodes(name).map(spanOf)), declared };
}

function isTautology(statement: string): boolean {
  return tautologies.some((tautology) => tautology.test(statement.replace(/^(?:self\.|\$this->)/, "")));
}

/** Rust's attributes are siblings of the item that they apply to. */
function itemOf(node: Node): Node {
  let item = node;
  if (node.type !== "attribute_item") return item;
  while (item.nextNamedSibling && (item.type === "attribute_item" || item.isExtra)) item = item.nextNamedSibling;
  return item;
}

function spanOf(node: Node): Span {
  return { start: node.startIndex, end: itemOf(node).endIndex };
}

function outermost(spans: Span[]): Span[] {
  const found: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (span.start >= (found.at(-1)?.end ?? 0)) found.push(span);
  }
  return found;
}

/** Holds 1 at each offset that a span covers. */
function coverage(text: string, spans: Span[]): Uint8Array {
  const covered = new Uint8Array(text.length);
  for (const { start, end } of spans) covered.fill(1, start, end);
  return covered;
}

/** Blanks the text wherever the coverage has this value, and keeps every offset and line. */
function blank(text: string, covered: Uint8Array, value: 0 | 1): string {
  if (!covered.includes(value)) return text;
  return text.replace(/\S/g, (character, at) => (covered[at] === value ? " " : character));
}
