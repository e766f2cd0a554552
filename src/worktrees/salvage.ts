import { mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path/posix";
import { foldersAbove, onDisk } from "../git/names.ts";
import { type Item, isUntouched } from "./inventory.ts";
import { isTimeToPause, pause, walk } from "./walk.ts";

export interface Salvaged {
  /** The paths that were left behind, or made anew. */
  lost: string[];
  /** Those whose stamps moving has changed. All the rest are as they were. */
  moved: string[];
}

/**
 * Moves what is provably as it was into a new folder, and leaves all else behind. Any change to a file or folder,
 * its links, mode and extended attributes included, moves its change time.
 */
export async function salvage(from: string, to: string, before: Map<string, Pick<Item, "stamp">>): Promise<Salvaged> {
  const kept = new Set<string>();
  const spoilt = new Set<string>();
  await walk(from, "", (path, stats) => {
    if (isUntouched(before.get(path), stats)) kept.add(path);
    else for (const folder of [...foldersAbove(path), path]) spoilt.add(folder);
    return before.has(path);
  });

  // An untouched folder moves whole. One that holds anything touched is made anew.
  mkdirSync(to);
  const moved: string[] = [];
  for (const path of kept) {
    const folder = dirname(path);
    if (spoilt.has(path) || (folder !== "." && !spoilt.has(folder))) continue;
    mkdirSync(onDisk(to, folder), { recursive: true });
    renameSync(onDisk(from, path), onDisk(to, path));
    moved.push(path);
    if (isTimeToPause()) await pause();
  }
  return { lost: [...before.keys()].filter((path) => !kept.has(path) || spoilt.has(path)), moved };
}
