import { chmodSync, lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { nameOf, onDisk } from "../git/names.ts";

/** Says whether to look inside. Nothing but a real folder is ever entered. */
export type Visit = (path: string, stats: Stats) => boolean | Promise<boolean>;

/** Visits what lies below `from`, each folder before its content. No link is followed. */
export async function walk(root: string, from: string, visit: Visit): Promise<void> {
  const folders = statOf(root, from)?.isDirectory() ? [from] : [];
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    for (const name of namesIn(root, folder)) {
      const path = folder === "" ? name : `${folder}/${name}`;
      const stats = statOf(root, path);
      if (stats && (await visit(path, stats)) && stats.isDirectory()) folders.push(path);
      if (isTimeToPause()) await pause();
    }
  }
}

/** A process may have taken away our own permission, which git does not record and we need. */
export function statOf(root: string, path: string): Stats | undefined {
  const file = onDisk(root, path);
  const stats = lstatOf(file);
  const needed = stats?.isDirectory() ? 0o700 : stats?.isFile() ? 0o400 : 0;
  if (!stats || (stats.mode & needed) === needed) return stats;
  chmodSync(file, stats.mode | needed);
  return lstatOf(file);
}

function lstatOf(file: string | Buffer): Stats | undefined {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    // Git could not store a path that is too long either.
    if (/^(ENAMETOOLONG|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

function namesIn(root: string, folder: string): string[] {
  const names = readdirSync(onDisk(root, folder), "latin1");
  return names.map((name) => (/[\x80-\xff]/.test(name) ? nameOf(Buffer.from(name, "latin1")) : name));
}

// Blocking calls are several times faster than the thread pool, so long jobs use them and take turns with the server.
const turnMs = 5;
let turnEndsAt = 0;

export function isTimeToPause(): boolean {
  return performance.now() > turnEndsAt;
}

export async function pause(): Promise<void> {
  await setImmediate();
  turnEndsAt = performance.now() + turnMs;
}
