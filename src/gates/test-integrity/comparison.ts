import { posix } from "node:path";
import picomatch from "picomatch";
import type { FileChange, Mirror, Tree } from "../../git/mirror.ts";

/** Two trees and what differs between them. */
export interface Comparison {
  before: Tree;
  after: Tree;
  changes: FileChange[];
  isTest(path: string): boolean;
}

export async function compare(mirror: Mirror, from: string, to: string, tests: string[]): Promise<Comparison> {
  const matches = picomatch(tests, { dot: true });
  const inFolder = (path: string): boolean => tests.some((entry) => path.startsWith(posix.join(entry, "/")));
  return {
    before: mirror.tree(from),
    after: mirror.tree(to),
    changes: await mirror.changes(from, to),
    isTest: (path: string): boolean => path !== "" && (matches(path) || inFolder(path)),
  };
}

/** The file's text on each side, or null where it is absent. */
export async function readBoth(
  comparison: Comparison,
  path: string,
): Promise<{ before: string | null; after: string | null }> {
  const [before, after] = await Promise.all([textOf(comparison.before, path), textOf(comparison.after, path)]);
  return { before, after };
}

export async function textOf(tree: Tree, path: string): Promise<string | null> {
  return (await tree.read(path))?.toString().replaceAll("\r\n", "\n") ?? null;
}
