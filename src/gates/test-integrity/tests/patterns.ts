// How tests are written in each language. Unless a pattern says otherwise, comments and strings are blanked first.
import { regexUnion } from "../syntax.ts";

/** By the file's name. Each captures `title`, and ends where the body starts. */
export const declarations: [file: RegExp, declaration: RegExp][] = [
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

export const assertion = regexUnion(
  /\b(?:debug_)?assert\w*|\bexpect(?=[(.])|\bshould\b/,
  /\b(?:deep|strict|not|deepStrict)?[eE]qual(?=\()/,
  /\bt\.(?:Error|Fatal|Fail|is\b|not\b|true\b|ok\b|same\b|deepEqual|throws)|\brequire\.[A-Z]/,
  /\b(?:pytest\.raises|self\.fail)/,
  // Hand-written checks.
  /\b(?:throw new|raise |process\.exit(?:\([^0)]|Code)|sys\.exit\([^0)])/,
);

export const shellAssertion = /^[ \t]*(?:if |! )*(?:\[\[? |test |grep |diff |cmp |assert)|^.*\| ?(?:grep|diff|cmp) /gm;

/** A line that may name `assert` without asserting. */
export const importing =
  /^[ \t]*(?:(?:import|from|use)\b|(?:const|let|var)\b[^(\n]*\b(?:require|import)\([^;\n]*;?[ \t]*\n)/;

/** Assertions that cannot fail, as they are written. */
export const tautologies: RegExp[] = [
  /^(?:assert(?:\.ok|True|!)?|expect)[ (]*(?:true|True|1)\b\)?(?:\.toBe(?:Truthy\(|\(true)\))?;?$/,
  /^\w+(?:\.\w+|!)?\((\w+), ?\1\);?$/,
  /^assert (\w+) == \1$/,
  /^expect\((\w+)\)\.to\w+\(\1\);?$/,
];

/** Markers that skip the block that they begin, or the enclosing test. */
export const skipMark = regexUnion(
  /\b(?:it|test|describe|context|suite|specify)(?:\.\w+)*\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b/,
  /\bx(?:it|test|describe|context)\b(?=[ (.])/,
  // An option, as in `test("a", { skip: true }, …)`.
  /\b(?:skip|todo) *:(?! *false)(?<=\b(?:it|test|describe|suite)\((?:[^{}>]{0,300},)?\s*\{[^{}]{0,200})/,
  /\bif *\((?:false|0)\)|\bif False:/,
  /\b(?:t|this|ctx|context)\.(?:skip|todo|Skip|Skipf|SkipNow)\(/,
  /@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled|Ignore)\b/,
  /\b(?:pytest\.(?:skip|xfail|importorskip)|self\.skipTest)\(|\bSkipTest\b/,
  /#\[(?:ignore|cfg_attr\(.*ignore|cfg\((?!test\)))/,
);

/** Markers that skip every test in the file. */
export const fileSkipMarks: RegExp[] = [
  /^pytestmark\b.*(?:skip|xfail)|^pytest\.skip\(|^raise .*SkipTest|^__test__ *= *False/m,
  /^(?:const|let|var) (?:it|test|describe) = [^?\n]*\.(?:skip|todo)\b/m,
  /^\/\/(?:go:build| \+build) /m,
  /^#!\[cfg\((?!test\))/m,
  // An exit with more code below it.
  /^(?:(?:process|sys|os)\._?exit\(0?\)|exit(?: 0|\(0?\))?|return);?[ \t]*$(?=\s*\S)/m,
];

/** Node's runner starts a file's tests only after its last line. This needs the strings. */
export const exitBeforeNodeTests = /["']node:test["'][\s\S]*^process\.exit\(0?\)/m;

export const focusMark = regexUnion(
  /\b(?:it|test|describe|context|suite)(?:\.\w+)*\.only\b/,
  /(?<![\w.])(?<!function |def )f(?:it|describe)\((?=["'`])/,
  /\{ *only *: *true/,
);

/** The text between a test's name and its first statement. */
export const signature = /^[^{:]{0,300}?=>(?!\s*\{)|^[\s\S]{0,1000}?(?:\)[^{\n]{0,100}:[ \t]*(?=\n)|\{)/;
