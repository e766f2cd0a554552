import { posix } from "node:path";
import picomatch from "picomatch";
import type { FileChange, Mirror, Tree } from "../git/mirror.ts";

/** Two trees and what differs between them. */
export interface Comparison {
  before: Tree;
  after: Tree;
  changes: FileChange[];
  isTest(path: string): boolean;
}

/** A text is null where the file is absent. */
export interface ChangedFile {
  path: string;
  before: string | null;
  after: string | null;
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

export async function readChanged(
  { before, after }: Pick<Comparison, "before" | "after">,
  path: string,
): Promise<ChangedFile> {
  const [was, is] = await Promise.all([textOf(before, path), textOf(after, path)]);
  return { path, before: was, after: is };
}

export async function textOf(tree: Tree, path: string): Promise<string | null> {
  return (await tree.read(path))?.toString().replaceAll("\r\n", "\n") ?? null;
}
