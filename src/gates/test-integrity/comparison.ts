import { posix } from "node:path";
import type { FileChange, Tree } from "../../git/mirror.ts";
import { diffTrees, openTree } from "../../git/trees.ts";
import { globMatcher, type PathMatcher } from "../../util/path-matcher.ts";

/** Two trees and what differs between them. */
export interface Comparison {
  before: Tree;
  after: Tree;
  changes: FileChange[];
  isTest(path: string): boolean;
}

/** Plain data, so that a worker thread can read the commits. */
export interface CommitPair {
  gitDir: string;
  from: string;
  to: string;
  /** The `tests` setting. */
  tests: string[];
}

export async function compareCommits({ gitDir, from, to, tests }: CommitPair): Promise<Comparison> {
  return {
    before: openTree({ gitDir }, from),
    after: openTree({ gitDir }, to),
    changes: await diffTrees({ gitDir }, from, to),
    isTest: testMatcher(tests),
  };
}

/** An entry of the `tests` setting is a glob of files, or a folder. */
export function testMatcher(tests: string[]): PathMatcher {
  const matches = globMatcher(tests);
  return (path) => path !== "" && (matches(path) || tests.some((entry) => path.startsWith(posix.join(entry, "/"))));
}

/** The file's text on each side, or null where it is absent. */
export async function readBoth(
  comparison: Comparison,
  path: string,
): Promise<{ before: string | null; after: string | null }> {
  const [before, after] = await Promise.all([readText(comparison.before, path), readText(comparison.after, path)]);
  return { before, after };
}

export async function readText(tree: Tree, path: string): Promise<string | null> {
  return (await tree.read(path))?.toString().replaceAll("\r\n", "\n") ?? null;
}
