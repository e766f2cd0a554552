import { mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path/posix";
import { foldersAbove, onDisk } from "../git/names.ts";
import { type Item, isUntouched } from "./inventory.ts";
import { isTimeToPause, pause, walk } from "./walk.ts";

/**
 * Moves what is provably as it was into a new folder, and leaves all else behind. Any change to a file or folder,
 * its links, mode and extended attributes included, moves its change time. It gives the paths that it kept.
 */
export async function salvage(
  from: string,
  to: string,
  before: Map<string, Pick<Item, "stamp">>,
): Promise<Set<string>> {
  const kept = new Set<string>();
  const spoilt = new Set<string>();
  await walk(from, "", (path, stats) => {
    if (isUntouched(before.get(path), stats)) kept.add(path);
    else for (const folder of [...foldersAbove(path), path]) spoilt.add(folder);
    return before.has(path);
  });

  // An untouched folder moves whole. One that holds anything touched is made anew.
  mkdirSync(to);
  for (const path of kept) {
    const folder = dirname(path);
    if (spoilt.has(path) || (folder !== "." && !spoilt.has(folder))) continue;
    mkdirSync(onDisk(to, folder), { recursive: true });
    renameSync(onDisk(from, path), onDisk(to, path));
    if (isTimeToPause()) await pause();
  }
  return kept;
}
