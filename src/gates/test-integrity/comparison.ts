import type { FileChange, Mirror, Tree } from "../../git/mirror.ts";
import { isGlob, isInFolder, type PathMatcher, pathMatcher } from "../../util/path-matcher.ts";

/** Two trees and what differs between them. */
export interface Comparison {
  before: Tree;
  after: Tree;
  changes: FileChange[];
  isTest(path: string): boolean;
}

export async function compareCommits(mirror: Mirror, from: string, to: string, tests: string[]): Promise<Comparison> {
  return {
    before: mirror.tree(from),
    after: mirror.tree(to),
    changes: await mirror.changes(from, to),
    isTest: testMatcher(tests),
  };
}

/** In the `tests` setting a glob must match the file itself: `src/*` leaves out `src/lib/a.js`. */
export function testMatcher(tests: string[]): PathMatcher {
  // picomatch reads `**.js` as `**/*.js`, but only when it is the whole glob.
  const globs = tests.filter(isGlob).map((glob) => glob.replace(/^\*\*(?=(?:\.\w+)+$)/, "**/*"));
  const inTestFolder = pathMatcher(globs.filter((glob) => glob.endsWith("/**")));
  // `pathMatcher` also tries a glob on the folders above a file. Ending both in `.git`, which no path has, stops that.
  const matchesFile = pathMatcher(globs.filter((glob) => !glob.endsWith("/**")).map((glob) => `${glob}/.git`));
  return (path) =>
    path !== "" &&
    (tests.some((entry) => isInFolder(path, entry)) || inTestFolder(path) || matchesFile(`${path}/.git`));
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
