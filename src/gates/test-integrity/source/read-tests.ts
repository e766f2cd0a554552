// Reads a file's tests with its language's query. The queries, in `queries/`, share these captures:
//   @test, @title, @body      a test and its parts         @assertion, @call  what can fail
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

/** A test as its file declares it. */
export interface TestCase {
  path: string;
  title: string;
  /** Without its title. */
  text: string;
  assertions: string[];
  skipped: "no" | "maybe" | "always";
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
  skipped: TestCase["skipped"];
  syntax: "parsed" | "invalid" | "unknown";
}

interface Span {
  start: number;
  end: number;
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
  const { nodes, tests } = runQuery(tree);
  const spans = (...names: string[]): Span[] => names.flatMap((name) => nodes(name).map(spanOf));

  const code = blank(content, spans("comment", "import"));
  const kept = inline && coverage(content, [...spans("test-only"), ...tests]);
  const text = kept ? code.replace(/\S/g, (character, at) => (kept[at] ? character : " ")) : code;
  const slice = ({ start, end }: Span): string => text.slice(start, end);

  // The innermost test at each offset.
  const owners = new Int32Array(content.length + 1).fill(-1);
  for (const [index, { start, end }] of tests.entries()) owners.fill(index, start, end);
  const skipped = nodes("skip.file").length > 0 ? "always" : nodes("skip.file.maybe").length > 0 ? "maybe" : "no";
  const cases = tests.map(({ title, body, ...span }): TestCase => {
    const name = title?.text.replace(/^(["'`])(.*)\1$/s, "$2").replace(/\\(.)/g, "$1") ?? "";
    const own = slice(span).replace(title?.text ?? "", "");
    return { path, title: name, text: own, assertions: [], skipped, guarded: false, empty: body !== undefined };
  });
  const caseAt = (offset: number): TestCase | undefined => cases[owners[offset] ?? -1];

  const unreached = nodes("return").map((node) => ({ start: node.endIndex, end: node.parent?.endIndex ?? 0 }));
  const idle = coverage(content, [...spans("dead", "caught"), ...unreached]);
  const checks = outermost(spans("assertion")).filter((span) => !idle[span.start] && slice(span).trim() !== "");
  const asserted = coverage(content, checks);
  const assertions: string[] = [];
  const firstCheck = new Map<TestCase | undefined, number>();
  for (const span of checks) {
    const statement = slice(span).replace(/\s+/g, " ");
    if (tautologies.some((tautology) => tautology.test(statement.replace(/^(?:self\.|\$this->)/, "")))) continue;
    const test = caseAt(span.start);
    assertions.push(statement);
    test?.assertions.push(statement);
    if (!firstCheck.has(test)) firstCheck.set(test, span.start);
  }
  const calls = spans("call").filter(({ start }) => !idle[start] && !asserted[start]);
  // A nested test is a call in the test that holds it.
  for (const { start } of calls) {
    const test = caseAt(start - 1);
    if (test && start >= (tests[owners[start - 1] ?? -1]?.body?.startIndex ?? 0)) test.empty = false;
  }
  for (const test of firstCheck.keys()) if (test) test.empty = false;
  for (const { start } of spans("return")) {
    const test = caseAt(start);
    if (test && start < (firstCheck.get(test) ?? 0)) test.guarded = true;
  }

  const ends = new Map(tests.map(({ end }, index) => [end, cases[index]]));
  let skipsInHook = false;
  for (const name of ["skip.maybe", "skip.within", "skip"]) {
    for (const node of nodes(name)) {
      const { start, end } = spanOf(node);
      const held = Array.from({ length: end - start }, (_, index) => ends.get(end - index) ?? []).flat();
      const holder = held.length > 0 || name === "skip.within" ? undefined : caseAt(start);
      const always = name === "skip.within" || (name === "skip" && !isConditional(node));
      for (const test of holder ? [holder] : held)
        test.skipped = always || test.skipped === "always" ? "always" : "maybe";
      skipsInHook ||= name === "skip" && held.length === 0 && !holder && /^(?:this|self)\.|^skip/.test(node.text);
    }
  }
  if (skipsInHook) for (const test of cases) test.guarded = true;

  const inTests = coverage(content, tests);
  return {
    text,
    shared: blank(text, tests),
    imports: inline
      ? ""
      : nodes("import")
          .map((node) => node.text)
          .join("\n"),
    cases,
    assertions,
    starts: spans("start")
      .filter(({ start, end }) => !asserted[start] && !inTests.subarray(start, end).includes(1))
      .map(slice),
    focusMarks: nodes("focus").length,
    skipped,
    syntax: tree.root.hasError ? "invalid" : "parsed",
  };
}

type Declaration = Span & { title: Node | undefined; body: Node | undefined };

function runQuery({ grammar, language, root }: SyntaxTree): { nodes(name: string): Node[]; tests: Declaration[] } {
  const file = join(
    packageRoot,
    "dist",
    "queries",
    `${/^t(?:ypescript|sx)$/.test(grammar) ? "javascript" : grammar}.scm`,
  );
  const query = queries.get(grammar) ?? new treeSitter.Query(language, readFileSync(file, "utf8"));
  queries.set(grammar, query);
  const captured = new Map<string, Node[]>(query.captureNames.map((name) => [name, []]));
  const tests = new Map<number, Declaration>();
  for (const { captures } of query.matches(root)) {
    for (const { name, node } of captures) captured.get(name)?.push(node);
    const [test, title, body] = ["test", "title", "body"].map(
      (part) => captures.find(({ name }) => name === part)?.node,
    );
    const item = test && itemOf(test);
    if (!test || !item || tests.get(item.id)?.body) continue;
    // Python's decorators are outside the function, and may hold its table.
    const whole = item.parent?.type === "decorated_definition" ? item.parent : test;
    const ownBody = item.childForFieldName("body") ?? (item.type === "method" ? item.lastChild : undefined);
    tests.set(item.id, {
      ...spanOf(whole),
      title: title ?? item.childForFieldName("name") ?? undefined,
      body: body ?? ownBody ?? undefined,
    });
  }
  return { nodes: (name) => captured.get(name) ?? [], tests: [...tests.values()].sort((a, b) => a.start - b.start) };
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

function isConditional(node: Node): boolean {
  for (let outer = node.parent; outer; outer = outer.parent) {
    if (/^(?:if|unless|except|catch|rescue)|switch/.test(outer.type)) return true;
  }
  return false;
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

/** Keeps every offset and line. */
function blank(text: string, spans: Span[]): string {
  const covered = coverage(text, spans);
  return text.replace(/\S/g, (character, at) => (covered[at] ? " " : character));
}
