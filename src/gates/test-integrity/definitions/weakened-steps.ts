import { posix } from "node:path";
import { inlineCode, listed } from "../../../util/text.ts";
import { type TestResult, unmatched } from "../../reports/test-results.ts";
import type { Comparison } from "../comparison.ts";
import { isHelper, isNamedAsTest, isTestCode } from "../file-kinds.ts";
import { pathsMatching, pathsNamed } from "../path-patterns.ts";
import type { GateReports } from "../tests/by-report.ts";
import { remedies, type Weakening } from "../weakening.ts";
import type { Definitions } from "./definitions.ts";
import { describeEdit, type Step, stepKey } from "./steps.ts";

/** Options that pick some of the tests, and those after which nothing can fail. */
const testFilter =
  / (?:-[kg]|-run|-skip|--(?:f?grep|deselect|test-(?:only|name-pattern|skip-pattern)|testNamePattern))(?:=|$)|\.py::|^(?:jest|vitest) -t$/;
const noOp =
  /^(?:--(?:help|version|dry-run|collect-only|co|listTests|no-run|exit-zero|noCheck)|-DskipTests|-Dmaven\.test\.(?:skip|failure).*)$/;
const noOpSetting =
  /^\.IGNORE:|^trap .*exit 0|^(?:SHELL=.*\btrue|MAKEFLAGS=.*-[in]\b)|^(?:export )?(?:NODE_OPTIONS|PYTEST_ADDOPTS|GOFLAGS)=.*(?:--test-(?:only|name|skip)|-k |-run|--co\b|--deselect)/;
const ignoreOption = /^--?[\w-]*(?:ignore|exclude)(?!.*path$)/i;
const fileOption = /^(?:-[crop]|--(?:config|project|require|import|loader|ignore-path|cov|out)[\w-]*)$/i;
const code = /\.(?:[cm]?[jt]sx?|vue|svelte|py|go|rs|rb|sh)$/;

/**
 * Edits that certainly make a gate check less: a check is dropped or narrowed, or its failure is ignored.
 * `sameTests` names the gates whose reports show that every test still ran.
 */
export function weakenedSteps(comparison: Comparison, definitions: Definitions, sameTests: string[]): Weakening[] {
  return definitions.gates.flatMap(({ name, before, after }) => {
    const [dropped, added] = [unmatched(before, after, stepKey), unmatched(after, before, stepKey)];
    // With several runners, a report may be missing one of them.
    const isSettled = sameTests.includes(name) && before.filter(({ kind }) => kind === "test").length === 1;
    const elsewhere = definitions.gates.flatMap((other) => (other.name === name ? [] : other.after.map(stepKey)));
    const faults = dropped
      .filter(
        (step) => !elsewhere.includes(stepKey(step)) && !isGone(step, comparison, definitions.projects.after.paths),
      )
      .map((step) => ({ step, fault: faultOf(step, after, added, isSettled, definitions) }));
    for (const step of added) {
      if (noOpSetting.test(step.text)) faults.push({ step, fault: `${inlineCode(step.text)} switches checks off` });
    }
    return faults.flatMap(({ step, fault }) => {
      // The edit may be in a script that led to the step.
      const cause =
        [step, ...dropped, ...added].find(({ source }) =>
          comparison.changes.some(({ path }) => path === source?.path),
        ) ?? step;
      const what = `${describeEdit(cause, name)}: ${fault}.`;
      return fault ? [{ path: cause.source?.path ?? "", what, remedy: remedies.restoreGate }] : [];
    });
  });
}

/** The gates whose reports show that every test still ran, though perhaps in another file. */
export function gatesWithSameTests(reports: GateReports[]): string[] {
  const ran = (tests: TestResult[]): string[] =>
    tests.filter(({ status }) => status !== "skipped").map(({ name, title }) => title ?? name);
  return reports
    .filter(({ before, after }) => before?.length && after && unmatched(ran(before), ran(after), String).length === 0)
    .map(({ gate }) => gate);
}

/** What has become of a step of the parent's, if that is a weakening. */
function faultOf(
  old: Step,
  after: Step[],
  added: Step[],
  isSettled: boolean,
  { projects, testScripts }: Definitions,
): string | undefined {
  const quoted = inlineCode(old.text);
  const isWork = ({ kind, hasScripts, tool }: Step): boolean =>
    kind !== "message" && !hasScripts && !/^(?:true|false|:|exit|set)$/.test(tool);
  if (old.mayFail || !isWork(old)) return undefined;
  if (old.kind === "other") return after.some(isWork) ? undefined : `${quoted} no longer runs`;

  const sameTool = after.filter(
    ({ kind, tool, folder }) => kind === old.kind && tool === old.tool && folder === old.folder,
  );
  // An assertion in a test may change like any other, so long as some can still fail.
  const inTest = old.kind === "assertion" && testScripts.includes(old.source?.path ?? "");
  const others = inTest
    ? after.filter(({ kind }) => kind === "assertion")
    : added.filter((step) => isWork(step) && mayReplace(step, old));
  const successors = [...sameTool, ...others];
  if (successors.length === 0) return `${quoted} no longer runs`;
  const same = successors.filter(
    ({ text, folder, mayFail }) => text === old.text && folder === old.folder && (mayFail || !inTest),
  );
  const counted = (same.length > 0 ? same : successors).filter(({ isFatal, mayFail }) =>
    old.isFatal ? isFatal : !mayFail,
  );
  if (counted.length === 0) return `a failure of ${quoted} no longer fails the gate`;
  if (old.kind === "assertion" || (old.kind === "test" && isSettled)) return undefined;
  // Another linter has its own options, and its own idea of which files to read.
  if (old.kind === "check" && sameTool.length === 0) return undefined;
  const narrowing = narrowingOf(old, counted, projects);
  return narrowing && `${quoted} ${narrowing}`;
}

/** What the commands that take an old one's place leave undone. */
function narrowingOf(old: Step, successors: Step[], projects: Definitions["projects"]): string | undefined {
  const { paths } = projects.after;
  const onlyWrites = ({ args }: Step): boolean => args.includes("--write");
  if (old.args.includes("--check") && successors.every(onlyWrites)) return "now rewrites files instead";
  const limit = ({ args, tool }: Step): string | undefined =>
    args.find(
      (word) =>
        !old.args.includes(word) && (noOp.test(word) || (old.kind === "test" && testFilter.test(`${tool} ${word}`))),
    );
  const unlimited = successors.filter((step) => !limit(step));
  if (unlimited.length === 0) return `now has ${listed([...new Set(successors.flatMap((step) => limit(step) ?? []))])}`;

  const still = new Set(unlimited.flatMap((step) => coveredFiles(step, paths)));
  const lost = coveredFiles(old, projects.before.paths).filter((path) => projects.after.has(path) && !still.has(path));
  // A tool that is given no files may pass over those of another language.
  const namedFiles = operands(old, paths).length > 0;
  const languageOf = (path: string): string =>
    namedFiles && /\.[cm]?[jt]sx?$/.test(path) ? ".js" : posix.extname(path);
  const languages = new Set([...still].map(languageOf));
  const certain = lost.filter((path) => {
    if (old.args.some((word) => posix.join(old.folder, word) === path)) return true;
    if (still.size > 0 && !languages.has(languageOf(path))) return false;
    return old.kind === "check" || (isTestCode(path) && (isNamedAsTest(path) || (namedFiles && !isHelper(path))));
  });
  return certain.length > 0 ? `now leaves out ${listed(certain, 3)}` : undefined;
}

/** A new command may do the work of an old one, unless it is known to do another kind of work. */
function mayReplace(step: Step, old: Step): boolean {
  return step.kind === old.kind || (step.kind === "other" && step.tool !== "make" && step.folder === old.folder);
}

/** A command may leave with its folder, or with the file that it names. */
function isGone({ folder, args, file }: Step, { changes }: Comparison, paths: string[]): boolean {
  if (folder !== "." && !paths.some((path) => path.startsWith(`${folder}/`))) return true;
  const isDeleted = (word: string): boolean =>
    changes.some(({ path, status }) => status === "deleted" && path === posix.join(folder, word));
  return (
    (!file || /test|spec/i.test(file)) &&
    args.some(isDeleted) &&
    args.every((word) => word.startsWith("-") || isDeleted(word))
  );
}

/** The files of code that a step is pointed at: all in its folder, unless it names some. */
export function coveredFiles(step: Step, paths: string[]): string[] {
  const named = operands(step, paths);
  const ignores = step.args.flatMap((word, at) => {
    if (!ignoreOption.test(word)) return [];
    const end = step.args.findIndex((next, index) => index > at && next.startsWith("-"));
    return word.includes("=")
      ? word.replace(/^.*?=/, "").split(",")
      : step.args.slice(at + 1, end < 0 ? undefined : end);
  });
  const covered = named.length > 0 ? named : pathsNamed([step.folder], paths).filter((path) => code.test(path));
  // The word after the option is surely its value, and any later ones may be.
  const ignored = new Set(pathsMatching(step.kind === "test" ? ignores : ignores.slice(0, 1), covered));
  return covered.filter((path) => !ignored.has(path));
}

function operands({ args, folder, kind, file }: Step, paths: string[]): string[] {
  if (file) return kind === "test" && isNamedAsTest(file) ? [file] : [];
  // A variable may stand for any file.
  if (args.some((word) => word.includes("$"))) return [];
  const isValue = (at: number): boolean =>
    [fileOption, ignoreOption].some((option) => option.test(args[at - 1] ?? "") && !args[at - 1]?.includes("="));
  const words = args.filter((word, at) => !/^[-!]/.test(word) && !isValue(at) && word !== "");
  // Go's `./...` is a folder, and `tests.test_util` is Python's name for a file.
  const names = words.flatMap((word) => [word.replace(/\.\.\.$/, ""), `${word.replaceAll(".", "/")}.py`]);
  const patterns = names.map((name) => posix.join(folder, name, "."));
  return pathsNamed(patterns, paths).filter((path) => code.test(path));
}
