// What to put back from the parent, and how to read the gates' runs on it. These run in a worker thread.
import { posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { stringify as stringifyToml } from "smol-toml";
import type { TreeEdit } from "../../../git/mirror.ts";
import { lockFiles } from "../../../orchestrator/core/lock-files.ts";
import { parseJson, parseToml, valueAt } from "../../../util/documents.ts";
import { decodeTests, testLabel, withStatus } from "../../reports/test-results.ts";
import { type Comparison, readBoth } from "../comparison.ts";
import type { GateEdit } from "./definitions.ts";

/** The edits that reading could not judge, and what their trials need. */
export interface TrialPlan {
  edits: GateEdit[];
  /** Puts the parent's definitions into the candidate's tree. */
  restore: TreeEdit[];
  /** The changed tests, manifests and lock files. */
  tests: string[];
  manifests: string[];
}

export async function planTrials(
  comparison: Comparison,
  from: string,
  all: GateEdit[],
): Promise<TrialPlan | undefined> {
  const edits = all.filter(({ isRoutine }) => !isRoutine);
  if (edits.length === 0) return undefined;
  const restore: TreeEdit[] = [];
  // A routine edit goes back too, as an old script may call what it renamed.
  for (const path of new Set(all.map((edit) => edit.path))) {
    const own = all.filter((edit) => edit.path === path);
    const { before, after } = await readBoth(comparison, path);
    const isShared = before && after && /\.(?:json|toml)$/.test(path) && own.every(({ sections }) => sections);
    const sections = own.flatMap((edit) => edit.sections ?? []);
    restore.push(isShared ? { path, content: withSections(path, before, after, sections) } : { path, from });
  }
  const paths = comparison.changes.map(({ path }) => path);
  const names = Object.entries(lockFiles).flat(2);
  const isManifest = (path: string): boolean =>
    names.includes(posix.basename(path)) || /requirements.*\.txt$/.test(path);
  return { edits, restore, tests: paths.filter(comparison.isTest), manifests: paths.filter(isManifest) };
}

/** The new file with these sections of the old, so that it keeps its new dependencies. */
function withSections(path: string, before: string, after: string, sections: string[][]): string {
  const isToml = path.endsWith(".toml");
  const [old, document] = [before, after].map(isToml ? parseToml : parseJson);
  if (!document) return before;
  for (const keys of sections) {
    const table = valueAt(document, ...keys.slice(0, -1));
    if (table) Object.assign(table, { [keys.at(-1) ?? ""]: valueAt(old, ...keys) });
    else if (valueAt(old, ...keys)) return before;
  }
  // A formatter may be one of the gates.
  return isToml ? stringifyToml(document) : `${JSON.stringify(document, null, /^[ \t]+/m.exec(after)?.[0])}\n`;
}

/** Why a gate failed. */
export interface Failure {
  /** Its failed tests, without the files that did not load. */
  tests: string[];
  firstLines: string;
  /** Something was missing, so nothing was really checked. */
  isLoadError: boolean;
}

const missing =
  /Cannot find (?:module|package)|Could not find|ModuleNotFoundError|No such file|ENOENT|(?:command|:) not found$|No (?:test )?files|No rule to make|Missing script|undefined reference|does not exist$|Unresolved reference|couldn't find/im;

export function readFailure({ output, list }: { output: string; list?: Uint8Array }): Failure {
  const failed = withStatus(list ? decodeTests(list) : [], "failed");
  const tests = failed.filter(({ whole }) => !whole).map(testLabel);
  const lines = stripVTControlCharacters(output)
    .split("\n")
    .map((line) => line.trim());
  const firstLines = lines
    .filter((line) => /^[^>$]/.test(line))
    .slice(0, 4)
    .join(" ");
  // A script that is one whole test fails as a whole, too.
  const didNotLoad = failed.length > 0 && !output.includes("AssertionError");
  return { tests, firstLines, isLoadError: tests.length === 0 && (didNotLoad || missing.test(output)) };
}
