import { isNamedAsTest, isShell } from "../file-kinds.ts";
import { blockEnd, collapseWhitespace, decoratedEnd, lexSource, type Source, statementEnd } from "../syntax.ts";
import {
  assertion,
  declarations,
  exitBeforeNodeTests,
  fileSkipMarks,
  focusMark,
  importing,
  shellAssertion,
  signature,
  skipMark,
  tautologies,
} from "./patterns.ts";

/** A test as its file declares it. A script that declares none is one test, named by its path. */
export interface TestCase {
  path: string;
  title: string;
  /** Without its name. */
  body: string;
  assertions: string[];
  skipped: boolean;
  /** Nothing in it can fail. */
  vacuous: boolean;
  script: boolean;
}

export interface TestSource {
  text: string;
  cases: TestCase[];
  assertions: string[];
  focusMarks: number;
}

export function readTests(path: string, content: string): TestSource {
  const source = lexSource(path, content);
  const { text, code } = source;
  const assertions = assertionsIn(source, path);
  const skips = [...code.matchAll(skipMark)].map(({ index }) => ({ start: index, end: markEnd(code, index) }));
  const allSkipped = fileSkipMarks.some((mark) => mark.test(code)) || exitBeforeNodeTests.test(text);

  const caseAt = (title: string, start: number, bodyStart: number, end: number): TestCase => {
    const own = assertions.filter(({ at }) => at >= bodyStart && at < end).map(({ statement }) => statement);
    const script = title === path;
    return {
      path,
      title,
      body: text.slice(bodyStart, end),
      assertions: own,
      skipped: allSkipped || skips.some((skip) => skip.start < end && skip.end > start),
      vacuous: isVacuous(code.slice(bodyStart, end), own, script),
      script,
    };
  };

  const pattern = declarations.find(([files]) => files.test(path))?.[1];
  const declared = [...(pattern ? code.matchAll(pattern) : [])].map((match) => {
    const title = text.slice(...(match.indices?.groups?.title ?? [0, 0])).replace(/\\(.)/g, "$1");
    const end = source.indented ? blockEnd(code, match.index) : declarationEnd(code, match.index);
    return caseAt(title, match.index, match.index + match[0].length, end);
  });
  // Any code may throw, so that alone does not make a file a test.
  const checks = assertions.some(
    ({ statement }) => isAssertCall(statement) || isNamedAsTest(path) || isShell(path, text),
  );
  const isScript = declared.length === 0 && checks && !/\.(?:go|rs)$/.test(path);
  return {
    text,
    cases: isScript ? [caseAt(path, 0, 0, text.length)] : declared,
    assertions: assertions.map(({ statement }) => statement),
    focusMarks: [...code.matchAll(focusMark)].length,
  };
}

function declarationEnd(code: string, start: number): number {
  return /[#@[]/.test(code.charAt(start)) ? decoratedEnd(code, start) : statementEnd(code, start, "\n;");
}

function markEnd(code: string, start: number): number {
  if (!/^(?:skip|todo) *:/.test(code.slice(start, start + 8))) return declarationEnd(code, start);
  // An option belongs to the enclosing call.
  return statementEnd(code, code.lastIndexOf("(", start));
}

function assertionsIn({ text, code }: Source, path: string): { at: number; statement: string }[] {
  const found: { at: number; statement: string }[] = [];
  let end = 0;
  for (const { index } of code.matchAll(isShell(path, text) ? shellAssertion : assertion)) {
    if (index < end) continue;
    const lead = code.slice(Math.max(0, index - 400), index);
    const lineStart = index - lead.length + lead.lastIndexOf("\n") + 1;
    const isName = /^assert *=|^\w+ *[,}]/.test(code.slice(index, index + 40));
    if (isName || importing.test(code.slice(lineStart, lineStart + 300))) continue;
    end = statementEnd(code, index, "\n;");
    // Go's assertions, and hand-written ones, are an `if` followed by an error.
    const condition = /\bif\b[^\n]*\s*$/.exec(lead);
    found.push({ at: index, statement: collapseWhitespace(text.slice(index - (condition?.[0].length ?? 0), end)) });
  }
  return found;
}

/** False for a `throw`, `raise` or `exit`. */
export function isAssertCall(statement: string): boolean {
  return !/\b(?:throw|raise|exit)/.test(statement.replace(/(?:assert|expect).*/, ""));
}

function isTautology(statement: string): boolean {
  return tautologies.some((tautology) => tautology.test(statement.replace(/^self\./, "")));
}

function isVacuous(code: string, assertions: string[], script: boolean): boolean {
  const inside = script ? code : code.replace(signature, "");
  // With no body of its own, it names a function that is defined elsewhere.
  if (!script && inside === code && assertions.length === 0) return false;
  if (/^\s*return(?: Ok\(\(\)\))? *(?:;|\n|\})/.test(inside)) return true;
  if (!assertions.every(isTautology)) return false;
  // Any call besides those of its assertions may throw.
  return !script && [...inside.matchAll(/[\w!]\(/g)].length <= assertions.join().split("(").length - 1;
}
