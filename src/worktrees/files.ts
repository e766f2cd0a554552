import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import picomatch from "picomatch";
import { foldersAbove, isInnerPath, onDisk } from "../git/names.ts";
import { plainRead } from "./inventory.ts";
import { statOf, walk } from "./walk.ts";

/** Plain files that match. `.git` and `node_modules` are searched only by a glob that names them. */
export async function findFiles(root: string, glob: string): Promise<string[]> {
  const pattern = glob.replace(/^(\.\/)+/, "");
  const matches = matcherOf([pattern]);
  const above = foldersAbove(pattern);
  const fixed = above.findLast((folder) => !/[*?[\]{}()!\\]/.test(folder)) ?? "";
  const depth = /\*\*|[{(]/.test(pattern) ? Number.POSITIVE_INFINITY : above.length;
  if (!isInnerPath(pattern) || !isReachable(root, fixed)) return [];

  const found: string[] = [];
  await walk(root, fixed, (path, stats) => {
    if (stats.isFile() && matches(path)) found.push(path);
    const skipped = /(?:^|\/)(\.git|node_modules)$/.exec(path)?.[1];
    return foldersAbove(path).length < depth && (skipped === undefined || pattern.includes(`${skipped}/`));
  });
  return found.sort();
}

export function readPlainFile(root: string, path: string, maxBytes: number): Buffer | null {
  const inner = path.replace(/^(\.\/)+/, "");
  if (!isInnerPath(inner) || !isReachable(root, inner) || !statOf(root, inner)?.isFile()) return null;
  const descriptor = openSync(onDisk(root, inner), plainRead);
  try {
    return fstatSync(descriptor).size <= maxBytes ? readFileSync(descriptor) : null;
  } finally {
    closeSync(descriptor);
  }
}

export function writePlainFile(root: string, path: string, content: string | Uint8Array): void {
  clearWayTo(root, path);
  writeFileSync(onDisk(root, path), content, { flag: "wx", mode: 0o600 });
}

/** Leaves nothing at the path and real folders above it, whatever a process planted there. */
export function clearWayTo(root: string, path: string): void {
  if (!isInnerPath(path)) throw new Error(`${JSON.stringify(path)} is not a path within ${root}.`);
  for (const folder of ["", ...foldersAbove(path)]) {
    if (statOf(root, folder)?.isDirectory()) continue;
    rmSync(onDisk(root, folder), { force: true });
    mkdirSync(onDisk(root, folder));
  }
  rmSync(onDisk(root, path), { recursive: true, force: true });
}

/** Whether only real folders lead to it. */
export function isReachable(root: string, path: string): boolean {
  return ["", ...foldersAbove(path)].every((folder) => statOf(root, folder)?.isDirectory());
}

/** A glob matches its own text too, since names may hold brackets. */
export function matcherOf(globs: string[]): (path: string) => boolean {
  const matches = picomatch(globs.filter(Boolean), { dot: true });
  return (path) => matches(path);
}
