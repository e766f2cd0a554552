import { lstatSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { ProgramFailure } from "./main.ts";

const maxFileBytes = 8 * 1024 * 1024;

/** The path from the worktree's root, with symlinks resolved. A model names it, and there may be no sandbox. */
export function inWorktree(path: string): string {
  const inside = relative(realpathSync("."), resolveSymlinks(resolve(path)));
  const parts = inside.toLowerCase().split(sep);
  if (parts[0] === ".." || parts.includes(".git"))
    throw new ProgramFailure("work", `${path} is not among the repository's files`);
  return inside || ".";
}

function resolveSymlinks(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false }) !== undefined) return realpathSync(path);
  return join(resolveSymlinks(dirname(path)), basename(path));
}

export function readText(path: string): string {
  const file = inWorktree(path);
  const found = statSync(file);
  if (!found.isFile() || found.size > maxFileBytes)
    throw new ProgramFailure("work", `${path} is no file, or is too large`);
  const bytes = readFileSync(file);
  const text = bytes.toString();
  // Writing it back would damage it.
  if (text.includes("\0") || !bytes.equals(Buffer.from(text)))
    throw new ProgramFailure("work", `${path} is not UTF-8 text`);
  return text;
}

export function writeText(path: string, content: string): void {
  const file = inWorktree(path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}
