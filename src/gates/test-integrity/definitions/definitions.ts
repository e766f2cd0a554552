import { posix } from "node:path";
import type { Tree } from "../../../git/mirror.ts";
import type { Gate } from "../../../orchestrator/core/model/gate.ts";
import { clip, inlineCode } from "../../../util/text.ts";
import { type Project, projectAt } from "../../detect/detector.ts";
import { optionValues } from "../../detect/invocations.ts";
import { unmatched } from "../../reports/test-results.ts";
import type { Comparison } from "../comparison.ts";
import { isShell } from "../file-kinds.ts";
import { readTests } from "../source/read-tests.ts";
import { describeEdit, gateScript, type Step, stepKey, stepsOf } from "./steps.ts";

/** What the gates run on each side of a change. */
export interface Definitions {
  projects: { before: Project; after: Project };
  gates: { name: string; before: Step[]; after: Step[] }[];
  altered: GateEdit[];
  /** Files that a gate runs which are themselves tests. */
  testScripts: string[];
  /** Every command that the gates run in the parent, one per line. */
  commands: string;
}

/** An edit of what a gate runs, or of the settings of one of its tools. */
export interface GateEdit {
  gate: string;
  path: string;
  /** A sentence without its full stop. */
  what: string;
  /** It only keeps a list of files up to date, or rewords a message, so it is neither tried nor shown. */
  isRoutine?: boolean;
  /** It changes the language, the environment or the build, so new code may need it. */
  isEnvironment?: boolean;
  /** It removes or rewrites part of a check, which it may do only if the old check no longer applies. */
  altersCheck?: boolean;
  /** The parts of a shared file to put back. Without it, the whole file is. */
  sections?: string[][];
}

export async function changedDefinitions(
  comparison: Comparison,
  gates: Pick<Gate, "name" | "run">[],
): Promise<Definitions> {
  const open = async (tree: Tree): Promise<Project> => projectAt(tree, await tree.paths(), "");
  const projects = { before: await open(comparison.before), after: await open(comparison.after) };
  const found: Definitions = { projects, gates: [], altered: [], testScripts: [], commands: "" };
  const changed = new Set(comparison.changes.map(({ path }) => path));
  for (const { name: gate, run } of gates) {
    const [before, after] = await Promise.all([stepsOf(run, projects.before), stepsOf(run, projects.after)]);
    found.gates.push({ name: gate, before, after });
    found.commands += before.map(({ text }) => `${text}\n`).join("");
    const files = [...new Set(before.flatMap((step) => filesUsed(step, comparison)))].filter((path) =>
      changed.has(path),
    );
    for (const path of files) {
      if (await holdsTests(path, await projects.before.text(path), comparison)) found.testScripts.push(path);
      else if (!before.some(({ source }) => source?.path === path))
        found.altered.push({ gate, path, what: describeEdit({ source: { path } }, gate) });
    }
    found.altered.push(...editedSteps(gate, before, after, found, comparison));
  }
  return found;
}

/** The shell file that holds a step, the program that it runs unless that is under test, and its settings file. */
function filesUsed({ source, file, folder, words, kind }: Step, { isTest }: Comparison): string[] {
  const settings = optionValues(words, "--config", "--config-file", "--rcfile", "-c", "--require", "--import", "-r");
  return [
    ...(source && !source.name ? [source.path] : []),
    ...(file && (isTest(file) || gateScript.test(file)) ? [file] : []),
    ...(kind === "test" || kind === "check" ? settings : [])
      .map((name) => posix.join(folder, name))
      .filter((path) => !isTest(path)),
  ];
}

/** False for a script that finds or lists other tests, or checks the code in some other way. */
async function holdsTests(path: string, text: string, { isTest }: Comparison): Promise<boolean> {
  const { cases, assertions } = await readTests(path, text);
  const isNamedSo = isTest(path) || /^tests?\.\w+$/.test(posix.basename(path));
  if (isShell(path, text)) return isNamedSo && cases.length + assertions.length > 0;
  if (cases.length > 0 || assertions.some((assertion) => /^(?:assert|expect)/.test(assertion))) return true;
  return isNamedSo && !/readdir|listdir|glob|discover|[._](?:test|spec)\.|\btest_\w|--test|\btests?\//.test(text);
}

/** One edit for each file whose steps differ. */
function editedSteps(
  gate: string,
  before: Step[],
  after: Step[],
  found: Definitions,
  comparison: Comparison,
): GateEdit[] {
  const [dropped, added] = [unmatched(before, after, stepKey), unmatched(after, before, stepKey)];
  // A makefile's steps may come from a file that it includes.
  const isFrom = ({ source }: Step, path: string): boolean =>
    source?.path === path || (path.endsWith(".mk") && /makefile$/i.test(source?.path ?? ""));
  return comparison.changes.flatMap(({ path, status }): GateEdit[] => {
    const [was, is] = [dropped, added].map((steps) => steps.filter((step) => isFrom(step, path))) as [Step[], Step[]];
    const [first] = [...was, ...is];
    if (!first) return [];
    const isPackage = path.endsWith("package.json");
    const [old, now] = [essentials(was, "deleted", comparison), essentials(is, "added", comparison)];
    // A workspace that comes or goes is judged by its tests.
    const isRoutine =
      old.join() === now.join() || (isPackage && status !== "modified") || found.testScripts.includes(path);
    const what = `${describeEdit(first, gate)}: it ${[quote("drops", was), quote("adds", is)].filter(Boolean).join(", and ")}`;
    const isEnvironment = /build/.test(gate) && [...was, ...is].every(({ kind }) => kind === "other");
    return [{ gate, path, what, isRoutine, isEnvironment, sections: isPackage ? [["scripts"]] : undefined }];
  });
}

function quote(verb: string, steps: Step[]): string {
  return steps.length === 0 ? "" : `${verb} ${inlineCode(clip(steps.map(({ text }) => text).join("; "), 120, "…"))}`;
}

/** The steps without their messages and libraries, and without the files that the change added or deleted. */
function essentials(steps: Step[], status: string, { changes }: Comparison): string[] {
  // `util.o` stands for `util.c`, and `tests.test_util` for `tests/test_util.py`.
  const stem = (path: string): string => path.replace(/\.\w+$/, "");
  const stems = new Set(changes.filter((change) => change.status === status).map(({ path }) => stem(path)));
  return steps.flatMap((step) => {
    const isListed = (word: string, at: number): boolean =>
      !/^-(?!-test$|o$)/.test(step.words[at - 1] ?? "") &&
      [stem(word), word.replaceAll(".", "/")].some((name) => stems.has(posix.join(step.folder, name)));
    const words = step.words.filter((word, at) => !isListed(word, at) && !/^-(?:l\w+|pthread)$/.test(word));
    const isOneTest = step.kind === "test" && step.file && words.length < step.words.length && words.length <= 1;
    return step.kind === "message" || isOneTest ? [] : [stepKey({ ...step, words })];
  });
}
