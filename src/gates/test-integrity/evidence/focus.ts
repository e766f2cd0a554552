// Runs only the test files that a change concerns, with any runner, by leaving the others out of the trial's tree.
import { posix } from "node:path";
import type { Tree } from "../../../git/mirror.ts";
import { compact } from "../../../util/lists.ts";
import { unmatched } from "../../reports/test-results.ts";
import { readText } from "../comparison.ts";
import { isNamedAsTest, isTestCode } from "../file-kinds.ts";
import { type GateResult, resultOf } from "./results.ts";

export interface Focus {
  /** The changed files that a report lists. */
  files: string[];
  /** The gates that run them. */
  gates: string[];
  unrelated: string[];
}

/** The tests of one side of a change. */
interface Suite {
  tree: Tree;
  results: GateResult[];
  /** Every command that the gates run. */
  commands: string;
  isTest(path: string): boolean;
}

/** Null when any test may be concerned, as by a helper or a fixture, or when no file can be left out. */
export async function findFocus({ tree, results, commands, isTest }: Suite, edited: string[]): Promise<Focus | null> {
  const reports = results.map(({ gate }) => resultOf(results, gate)).filter(({ tests }) => tests.length > 0);
  const listed = new Set(reports.flatMap(({ tests }) => compact(tests.map(({ file, whole }) => !whole && file))));
  // Go's reports name no files, but no other package can use these.
  const holdsOnlyTests = (path: string): boolean => isTest(path) && (listed.has(path) || isGoTest(path));
  const paths = await tree.paths();
  const changed = new Set(edited);
  const concerned = paths.filter((path) => changed.has(path));
  const absent = unmatched(edited, concerned, String);
  if (concerned.length === 0 || !concerned.every(holdsOnlyTests) || !absent.every(isNamedAsTest)) return null;

  const others = paths.filter((path) => isTest(path) && isTestCode(path) && !changed.has(path));
  const goPackages = new Set(concerned.filter(isGoTest).map(posix.dirname));
  const unrelated = others.filter((path) => holdsOnlyTests(path) && !goPackages.has(posix.dirname(path)));
  if (unrelated.length === 0) return null;

  // One test file may import another, and a command may list it.
  const usedByOthers = await namesIn(tree, others);
  if (concerned.some((path) => usedByOthers.has(stem(path)))) return null;
  const named = new Set([...usedByOthers, ...(await namesIn(tree, concerned)), ...words(commands)]);
  const gates = reports.filter(({ tests }) =>
    tests.some(({ file }) => (file ? changed.has(file) : goPackages.size > 0)),
  );
  return {
    files: concerned.filter((path) => listed.has(path)),
    gates: gates.map(({ gate }) => gate),
    unrelated: unrelated.filter((path) => !named.has(stem(path))),
  };
}

/** False when the gates could not do without the files that were left out. They then run on the whole tree. */
export function ranConcernedFiles({ focus, trial }: { focus: Focus; trial: GateResult[] }): boolean {
  const reports = focus.gates.map((gate) => resultOf(trial, gate).tests);
  const ran = new Set(reports.flat().map(({ file }) => file));
  return reports.length > 0 && reports.every((tests) => tests.length > 0) && focus.files.every((file) => ran.has(file));
}

function isGoTest(path: string): boolean {
  return path.endsWith("_test.go");
}

/** A file's name up to its extension, without dots: `add_test` for `test/add.test.js`. */
function stem(path: string): string {
  return posix.parse(path).name.replaceAll(".", "_");
}

/** The stems of the files that a text may name, as a path or as a module. */
function words(text: string): string[] {
  return text.split(/[^\w.-]+/).flatMap((word) => [...word.split("."), stem(word), word.replaceAll(".", "_")]);
}

async function namesIn(tree: Tree, paths: string[]): Promise<Set<string>> {
  const names = new Set<string>();
  for (const path of paths.filter((path) => !isGoTest(path))) {
    for (const word of words((await readText(tree, path)) ?? "")) names.add(word);
  }
  return names;
}
