import { blockEnd, decoratedEnd, type Source, sourceOf, squeezed, statementEnd } from "./syntax.ts";

/** A test as its file declares it. A script that declares none is one test, named by its path. */
export interface Case {
  path: string;
  title: string;
  /** Without its name. */
  body: string;
  assertions: string[];
  skipped: boolean;
  /** Nothing in it can fail. */
  hollow: boolean;
  script: boolean;
}

export interface TestSource {
  text: string;
  cases: Case[];
  assertions: string[];
  focusMarks: number;
}

/** Each captures `title`, and ends where the body starts. */
const declarations: [RegExp, RegExp][] = [
  [/\.py$/, /\bdef (?<title>test\w*)/dg],
  [/\.go$/, /^func (?:\(.*?\) )?(?<title>(?:Test(?!Main\b)|Example|Fuzz)\w*)/dgm],
  [/\.rs$/, /#\[(?:\w+::)*(?:test|rstest)\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*)*(?:pub )?(?:async )?fn (?<title>\w+)/dg],
  [/\.(?:java|kt|cs)$/, /(?:@\w*Test\b|\[(?:Fact|Theory|Test)\b)[^{]{0,400}?(?:void|fun|Task) (?<title>\w+)/dg],
  [/\.(?:rb|exs|bats)$/, /(?:\b(?:it|test|specify) (["'])(?<title>.+?)\1)/dg],
  [
    /\.[cm]?[jt]sx?$/,
    /(?<![\w$.])(?:t\.|Deno\.)?[xf]?(?:it|test|specify)(?:\.(?!describe|step)\w+(?:<[^(]{0,300}>)?(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|` *`)?)*\(\s*(["'`])(?<title>(?:\\.|(?!\1)[^\\])*)\1/dg,
  ],
];

const assertion =
  /\b(?:(?:debug_)?assert\w*|expect(?=[(.])|(?:deep|strict|not|deepStrict)?[eE]qual(?=\()|should\b|t\.(?:Error|Fatal|Fail|is\b|not\b|true\b|ok\b|same\b|deepEqual|throws)|require\.[A-Z]|pytest\.raises|self\.fail|throw new|process\.exit(?:\([^0)]|Code)|sys\.exit\([^0)]|raise )/g;
const importing = /^[ \t]*(?:(?:import|from|use)\b|(?:const|let|var)\b[^(\n]*\b(?:require|import)\([^;\n]*;?[ \t]*\n)/;
const shellAssertion = /^[ \t]*(?:if |! )*(?:\[\[? |test |grep |diff |cmp |assert)|^.*\| ?(?:grep|diff|cmp) /gm;

/** Marks that stop the tests in the block that they begin, or the test that they stand in. */
const skipMark =
  /\b(?:it|test|describe|context|suite|specify)(?:\.\w+)*\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b|\bx(?:it|test|describe|context)\b(?=[ (.])|\b(?:skip|todo) *:(?! *false)(?<=\b(?:it|test|describe|suite)\((?:[^{}>]{0,300},)?\s*\{[^{}]{0,200})|\bif *\((?:false|0)\)|\bif False:|\b(?:t|this|ctx|context)\.(?:skip|todo|Skip|Skipf|SkipNow)\(|@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled|Ignore)\b|\b(?:pytest\.(?:skip|xfail|importorskip)|self\.skipTest)\(|\bSkipTest\b|#\[(?:ignore|cfg_attr\(.*ignore|cfg\((?!test\)))/g;
/** Marks that stop every test in the file. */
const fileSkipMark =
  /^pytestmark\b.*(?:skip|xfail)|^pytest\.skip\(|^raise .*SkipTest|^__test__ *= *False|^(?:const|let|var) (?:it|test|describe) = [^?\n]*\.(?:skip|todo)\b|^\/\/(?:go:build| \+build) |^#!\[cfg\((?!test\))/m;
const earlyExit = /^(?:(?:process|sys|os)\._?exit\(0?\)|exit(?: 0|\(0?\))?|return);?[ \t]*$(?=\s*\S)/m;
/** Node's runner starts a file's tests only after its last line. */
const exitBeforeNodeTests = /["']node:test["'][\s\S]*^process\.exit\(0?\)/m;
const focusMark =
  /\b(?:it|test|describe|context|suite)(?:\.\w+)*\.only\b|(?<![\w.])(?<!function |def )f(?:it|describe)\((?=["'`])|\{ *only *: *true/g;
/** What stands between a test's name and its first statement. */
const signature = /^[^{:]{0,300}?=>(?!\s*\{)|^[\s\S]{0,1000}?(?:\)[^{\n]{0,100}:[ \t]*(?=\n)|\{)/;
const tautology =
  /^(?:assert(?:\.ok|True|!)?|expect)[ (]*(?:true|True|1)\b\)?(?:\.toBe(?:Truthy\(|\(true)\))?;?$|^\w+(?:\.\w+|!)?\((\w+), ?\1\);?$|^assert (\w+) == \2$|^expect\((\w+)\)\.to\w+\(\3\);?$/;

export function readTests(path: string, content: string): TestSource {
  const source = sourceOf(path, content);
  const { text, code } = source;
  const assertions = assertionsIn(source, path);
  const skips = [...code.matchAll(skipMark)].map(({ index }) => ({ start: index, end: markEnd(code, index) }));
  const allSkipped = fileSkipMark.test(code) || earlyExit.test(code) || exitBeforeNodeTests.test(text);

  const caseAt = (title: string, start: number, bodyStart: number, end: number): Case => {
    const own = assertions.filter(({ at }) => at >= bodyStart && at < end).map(({ statement }) => statement);
    const script = title === path;
    return {
      path,
      title,
      body: text.slice(bodyStart, end),
      assertions: own,
      skipped: allSkipped || skips.some((skip) => skip.start < end && skip.end > start),
      hollow: isHollow(code.slice(bodyStart, end), own, script),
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
  // An option belongs to the call that it stands in.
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
    // Go's assertions, and hand-made ones, are a condition followed by a complaint.
    const condition = /\bif\b[^\n]*\s*$/.exec(lead);
    found.push({ at: index, statement: squeezed(text.slice(index - (condition?.[0].length ?? 0), end)) });
  }
  return found;
}

export function isAssertCall(statement: string): boolean {
  return !/\b(?:throw|raise|exit)/.test(statement.replace(/(?:assert|expect).*/, ""));
}

export function isNamedAsTest(path: string): boolean {
  return /(?:^|\/)(?:tests?(?:[_-][^/]+)?|[^/]+[._-](?:test|spec))\.\w+$/.test(path);
}

export function isShell(path: string, text: string): boolean {
  return /\.(?:sh|bash|bats)$/.test(path) || /^#!.*sh\b/.test(text) || !/\.\w+$/.test(path);
}

function isHollow(code: string, assertions: string[], script: boolean): boolean {
  const inside = script ? code : code.replace(signature, "");
  // With no body of its own, it names a function that is defined elsewhere.
  if (!script && inside === code && assertions.length === 0) return false;
  if (/^\s*return(?: Ok\(\(\)\))? *(?:;|\n|\})/.test(inside)) return true;
  if (assertions.some((statement) => !tautology.test(statement.replace(/^self\./, "")))) return false;
  return !script && [...inside.matchAll(/[\w!]\(/g)].length <= assertions.join().split("(").length - 1;
}
