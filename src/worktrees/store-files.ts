import { readlinkSync } from "node:fs";
import { git, gitFailure, tryGit } from "../git/git.ts";
import type { Entry, TreeEdit } from "../git/mirror.ts";
import { joinNames, onDisk } from "../git/names.ts";
import { modes } from "../git/trees.ts";
import { listed } from "../util/text.ts";
import { type Checkout, lfsPathsAmong, optionsFor } from "./checkout.ts";
import { readPlainFile } from "./files.ts";
import type { Inventory, Item } from "./inventory.ts";
import { mostPointerBytes, parsePointer } from "./lfs.ts";
import type { Survey } from "./survey.ts";
import { UnstorableChange } from "./unstorable-change.ts";

export interface Snapshot {
  tree: string;
  inventory: Inventory;
}

const mostBytesWithoutGit = 1024 * 1024;
/** GitHub refuses a larger one, and whoever inspects the change reads each file whole. */
const mostFileBytes = 100 * 1024 * 1024;

/** The last snapshot's tree with what the survey found. `pointers` has the blob for each LFS content, by its digest. */
export async function storeFiles(
  checkout: Checkout,
  last: Snapshot,
  found: Survey,
  pointers: Map<string, string>,
): Promise<string> {
  const { mirror, root } = checkout;
  const lastTree = mirror.tree(last.tree);
  const edits: TreeEdit[] = found.removed.map((path) => ({ path, entry: null }));
  const forGit: string[] = [];
  let budget = mostBytesWithoutGit;

  for (const path of found.written) {
    const { mode, digest, size } = found.inventory.get(path) as Item;
    const before = last.inventory.get(path);
    const hasAttributes = found.attributeFolders.some((folder) => path.startsWith(folder));
    if (mode === modes.link) {
      edits.push({ path, mode, content: readlinkSync(onDisk(root, path), "buffer") });
    } else if (before?.digest === digest && before.mode !== modes.link) {
      edits.push({ path, entry: { ...((await lastTree.entry(path)) as Entry), mode } });
    } else {
      // A few small files that nothing converts are not worth three processes.
      const content = hasAttributes ? null : readPlainFile(root, path, budget - 4096);
      if (content) budget -= size + 4096;
      if (content) edits.push({ path, mode, content });
      else forGit.push(path);
    }
  }
  if (forGit.length === 0) return edits.length === 0 ? last.tree : mirror.edit(last.tree, edits);

  const refused: string[] = [];
  const plain = new Set(forGit);
  for (const path of await lfsPathsAmong(checkout, forGit)) {
    const { mode, digest, size } = found.inventory.get(path) as Item;
    const object = pointers.get(digest);
    if (object !== undefined) {
      edits.push({ path, entry: { mode, object } });
      plain.delete(path);
    } else if (size > 0 && !parsePointer(readPlainFile(root, path, mostPointerBytes))) {
      // A file that was committed without LFS, despite its attributes, may go on that way.
      const committed = await lastTree.read(path);
      if (committed === null || committed.length === 0 || parsePointer(committed)) refused.push(path);
    }
  }
  if (refused.length > 0) {
    throw new UnstorableChange({
      cause: `The change adds or edits ${listed(refused)}, which Git LFS stores, and Divisi cannot upload LFS content.`,
      remedy: "Leave such files as they are, or only move or delete them. A person can commit new content.",
    });
  }
  const tooLarge = [...plain].filter((path) => (found.inventory.get(path) as Item).size > mostFileBytes);
  if (tooLarge.length > 0) {
    throw new UnstorableChange({
      cause: `The change holds ${listed(tooLarge)}, over the limit of 100 MiB for a file.`,
      remedy: "Leave out build output and installed packages, or add them to .gitignore.",
    });
  }
  return addWithGit(checkout, await mirror.edit(last.tree, edits), [...plain]);
}

/** Converts as `git add` does. The index is new, so it has no times by which git could skip a file. */
async function addWithGit(checkout: Checkout, tree: string, paths: string[]): Promise<string> {
  await git(["read-tree", tree], optionsFor(checkout));
  const exit = await tryGit(
    ["update-index", "--add", "--replace", "-z", "--stdin"],
    optionsFor(checkout, joinNames(paths)),
  );
  if (exit.code !== 0) {
    const fault = /^fatal: (.*(?:encod|BOM).*)$/m.exec(exit.stderr)?.[1];
    if (fault === undefined) throw gitFailure("update-index", exit);
    throw new UnstorableChange({
      cause: `Git cannot store the change: ${fault}.`,
      remedy: "Save the file in the encoding that `.gitattributes` gives it.",
    });
  }
  return (await git(["write-tree"], optionsFor(checkout))).toString().trim();
}
