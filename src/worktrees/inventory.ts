import { createHash } from "node:crypto";
import { closeSync, constants, openSync, readlinkSync, readSync, type Stats } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { foldersAbove, onDisk } from "../git/names.ts";
import { modes } from "../git/trees.ts";
import { sha256 } from "../util/digest.ts";
import { isTimeToPause, pause, statOf, walk } from "./walk.ts";

/**
 * What was on disk at one moment, by path. Git's index cannot serve: it compares times by the second, and it takes a
 * file for changed when converting its line endings back does not give what was committed.
 */
export type Inventory = Map<string, Item>;

export interface Item {
  /** As in git's trees. */
  mode: string;
  size: number;
  /** Equal only while nothing has touched the file. Null if it was too fresh to tell. */
  stamp: string | null;
  /** The SHA-256 of its content. Empty for a folder. */
  digest: string;
}

export async function takeInventory(root: string): Promise<Inventory> {
  const inventory: Inventory = new Map();
  await walk(root, "", async (path, stats) => {
    if (modeOf(stats)) inventory.set(path, await itemOf(root, path, stats));
    return true;
  });
  return inventory;
}

/** The inventory of files that differ from an earlier one only at these paths, and in the folders above them. */
export async function amendInventory(root: string, earlier: Inventory, paths: string[]): Promise<Inventory> {
  const inventory = new Map(earlier);
  // Each folder comes before its content, so no link that has taken a folder's place is followed.
  for (const path of new Set(paths.flatMap((path) => [...foldersAbove(path), path]))) {
    const stats = foldersAbove(path).every((above) => isFolder(inventory.get(above))) && statOf(root, path);
    if (stats && modeOf(stats)) inventory.set(path, await itemOf(root, path, stats));
    else inventory.delete(path);
    if (isTimeToPause()) await pause();
  }
  return inventory;
}

/** Waits a moment, so that the items that were too fresh for a stamp get one. */
export async function settle(root: string, inventory: Inventory): Promise<void> {
  await setTimeout(tickMs + 2);
  for (const [path, { stamp }] of inventory) {
    const stats = stamp === null && statOf(root, path);
    if (stats) inventory.set(path, await itemOf(root, path, stats));
  }
}

export async function itemOf(root: string, path: string, stats: Stats, earlier?: Item): Promise<Item> {
  if (earlier && isUntouched(earlier, stats)) return earlier;
  const stamp = settledStampOf(stats);
  return { mode: modeOf(stats) ?? "", size: stats.size, stamp, digest: await digestOf(onDisk(root, path), stats) };
}

export function isUntouched(item: Pick<Item, "stamp"> | undefined, stats: Stats): boolean {
  return item?.stamp === stampOf(stats);
}

export function isFolder(item: Item | undefined): boolean {
  return item?.mode === modes.folder;
}

/** Null for what git cannot store, such as a FIFO or a socket. */
export function modeOf(stats: Stats): string | null {
  if (stats.isFile()) return stats.mode & 0o100 ? modes.executable : modes.file;
  if (stats.isDirectory()) return modes.folder;
  return stats.isSymbolicLink() ? modes.link : null;
}

export const tickMs = 20;

/** A second write within one tick of the file system's clock would leave the same time. Some tick by the second. */
export function settledStampOf(stats: Stats): string | null {
  return Date.now() - stats.ctimeMs > (stats.ctimeMs % 1000 === 0 ? 2000 : tickMs) ? stampOf(stats) : null;
}

/** Unlike the modification time, the change time cannot be put back. */
function stampOf(stats: Stats): string {
  return `${stats.ctimeMs} ${stats.ino} ${stats.size} ${stats.mode}`;
}

/** Neither follows a link nor waits on a FIFO that has taken the file's place. */
export const plainRead = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

const chunk = Buffer.allocUnsafe(256 * 1024);

async function digestOf(file: string | Buffer, stats: Stats): Promise<string> {
  if (stats.isDirectory()) return "";
  if (stats.isSymbolicLink()) return sha256(readlinkSync(file, "buffer"));
  const hash = createHash("sha256");
  const descriptor = openSync(file, plainRead);
  try {
    for (let left = stats.size, count = 1; left > 0 && count > 0; left -= count) {
      count = readSync(descriptor, chunk);
      hash.update(chunk.subarray(0, count));
      if (isTimeToPause()) await pause();
    }
  } finally {
    closeSync(descriptor);
  }
  return hash.digest("hex");
}
