import { type Stats, unlinkSync } from "node:fs";
import { basename } from "node:path/posix";
import { foldersAbove, isGitName, onDisk } from "../git/names.ts";
import { type Checkout, ignoredAmong, isNamed } from "./checkout.ts";
import { type Inventory, isFolder, itemOf, modeOf } from "./inventory.ts";
import { isToolOutput } from "./tool-output.ts";
import { walk } from "./walk.ts";

/** What a checkout held at its last snapshot. */
export interface Known {
  inventory: Inventory;
  submodules: Set<string>;
  /** Files and whole folders that set-up made. They stay out whatever becomes of `.gitignore`. */
  setupOutput: Set<string>;
}

export interface Survey {
  /** What would be committed. */
  inventory: Inventory;
  /** Files and links that are new or differ. */
  written: string[];
  /** Files, links and submodules that are gone, or have become folders. */
  removed: string[];
  /** The folders, each with its slash, that hold a `.gitattributes`. It counts even where it is itself ignored. */
  attributeFolders: string[];
}

/** Compares the files with what is known of them. An ignored folder is never entered, however large. */
export async function survey(checkout: Checkout, known: Known, isStray: (path: string) => boolean): Promise<Survey> {
  const { root } = checkout;
  const inventory: Inventory = new Map();
  const attributeFolders: string[] = [];
  const untracked = new Map<string, Stats>();
  let hasIgnoreRules = false;

  async function visit(path: string, stats: Stats): Promise<boolean> {
    const [holdsRules, holdsAttributes] = [isNamed(path, ".gitignore"), isNamed(path, ".gitattributes")];
    if (modeOf(stats) === null) {
      // Git would wait for ever to read a FIFO of that name.
      if (holdsRules || holdsAttributes) unlinkSync(onDisk(root, path));
      return false;
    }
    if (isRefusedLink(path, stats)) return false;
    hasIgnoreRules ||= holdsRules;
    if (holdsAttributes) attributeFolders.push(path.slice(0, -".gitattributes".length));
    const before = known.inventory.get(path);
    if (before && isFolder(before) === stats.isDirectory()) {
      inventory.set(path, await itemOf(root, path, stats, before));
      return !known.submodules.has(path);
    }
    const isLeftOut = known.setupOutput.has(path) || isStray(path) || (stats.isDirectory() && isToolOutput(root, path));
    if (!isGitName(basename(path)) && !isLeftOut) untracked.set(path, stats);
    return false;
  }

  await walk(root, "", visit);
  while (untracked.size > 0) {
    const level = [...untracked];
    const ignored = hasIgnoreRules ? await ignoredAmong(checkout, [...untracked.keys()]) : new Set();
    untracked.clear();
    for (const [path, stats] of level.filter(([path]) => !ignored.has(path))) {
      inventory.set(path, await itemOf(root, path, stats));
      await walk(root, path, visit);
    }
  }
  return { inventory, attributeFolders, ...differences(known, inventory, isStray) };
}

/** A stray that differs is put back in the inventory as it was. */
function differences(
  known: Known,
  inventory: Inventory,
  isStray: (path: string) => boolean,
): Pick<Survey, "written" | "removed"> {
  const written: string[] = [];
  const removed: string[] = [];
  for (const [path, before] of known.inventory) {
    const now = inventory.get(path);
    if (now?.mode === before.mode && now.digest === before.digest) continue;
    if (isFolder(before) && !known.submodules.has(path)) continue;
    if (isStray(path) && !isFolder(now) && foldersAbove(path).every((above) => !isLeaf(inventory, above))) {
      inventory.set(path, before);
    } else if (!now || isFolder(now)) removed.push(path);
  }
  for (const [path, now] of inventory) {
    const before = known.inventory.get(path);
    if (!isFolder(now) && (now.mode !== before?.mode || now.digest !== before.digest)) written.push(path);
  }
  return { written, removed };
}

function isLeaf(inventory: Inventory, path: string): boolean {
  return inventory.has(path) && !isFolder(inventory.get(path));
}

/** Git checks out no tree in which `.gitmodules`, however it is spelt, is a link. */
function isRefusedLink(path: string, stats: Stats): boolean {
  return stats.isSymbolicLink() && /(^|[/\\])(\.gitmodules|gitmod~[1-4]|gi7eba~\d)[. ]*($|[:/])/i.test(path);
}
