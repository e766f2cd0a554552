import { rmdirSync, rmSync } from "node:fs";
import { git } from "../git/git.ts";
import { foldersAbove, joinNames, onDisk } from "../git/names.ts";
import { modes } from "../git/trees.ts";
import { type Checkout, optionsFor } from "./checkout.ts";
import type { Content } from "./content.ts";
import { isReachable, matcherOf } from "./files.ts";
import { type Inventory, isFolder, itemOf } from "./inventory.ts";
import { type Snapshot, storeFiles } from "./store-files.ts";
import { type Known, survey } from "./survey.ts";
import { statOf } from "./walk.ts";

/** Turns a checkout's files into trees, and trees back into its files. */
export class Snapshots {
  readonly setupOutput = new Set<string>();
  #last: Snapshot;

  constructor(
    private readonly checkout: Checkout,
    private readonly first: Snapshot,
    private readonly content: Content,
  ) {
    this.#last = first;
  }

  get known(): Known {
    return { inventory: this.#last.inventory, submodules: this.content.submodules, setupOutput: this.setupOutput };
  }

  take(strays: string[]): Promise<string> {
    const matches = matcherOf(strays.map((glob) => glob.replace(/\/$/, "")));
    return this.#take((path) => [path, ...foldersAbove(path)].some(matches));
  }

  async undoEdits(): Promise<string> {
    const { tree, inventory } = this.#last;
    const isNew = (path: string): boolean => !inventory.has(path);
    let edited: string | undefined;
    try {
      edited = await this.#take(isNew);
      return edited;
    } finally {
      if (edited !== tree) await this.restore(tree, isNew);
    }
  }

  async #take(isStray: (path: string) => boolean): Promise<string> {
    await this.#recoverFromLostMirror();
    const found = await survey(this.checkout, this.known, isStray);
    const tree = await storeFiles(this.checkout, this.#last, found, this.content.pointers);
    for (const path of [...found.removed, ...found.written]) this.content.submodules.delete(path);
    this.#last = { tree, inventory: found.inventory };
    return tree;
  }

  async restore(treeish: string, stays: (path: string) => boolean = () => false): Promise<void> {
    const { mirror, root } = this.checkout;
    const { tree } = await mirror.revision(treeish);
    const { inventory, written, removed } = await survey(this.checkout, this.known, stays);
    const changes = await mirror.changes(this.#last.tree, tree);
    const target = mirror.tree(tree);
    const wanted: string[] = [];
    for (const path of new Set([...written, ...removed, ...changes.map((change) => change.path)])) {
      this.#remove(path, inventory);
      const entry = await target.entry(path);
      if (entry && entry.mode !== modes.folder) wanted.push(path);
    }
    if (wanted.length > 0) {
      await git(["read-tree", tree], optionsFor(this.checkout));
      await git(["checkout-index", "--force", "-z", "--stdin"], optionsFor(this.checkout, joinNames(wanted)));
      await this.content.complete(tree, { folders: wanted, files: wanted });
    }
    for (const path of new Set(wanted.flatMap((path) => [...foldersAbove(path), path]))) {
      const stats = statOf(root, path);
      if (stats) inventory.set(path, await itemOf(root, path, stats));
      this.setupOutput.delete(path);
    }
    this.#last = { tree, inventory };
  }

  #remove(path: string, inventory: Inventory): void {
    const { root } = this.checkout;
    const isSubmodule = this.content.submodules.delete(path);
    if (!inventory.has(path) || (isFolder(inventory.get(path)) && !isSubmodule) || !isReachable(root, path)) return;
    inventory.delete(path);
    rmSync(onDisk(root, path), { recursive: true, force: true });
    try {
      for (const folder of foldersAbove(path).reverse()) {
        rmdirSync(onDisk(root, folder));
        inventory.delete(folder);
      }
    } catch {
      // The first folder that holds something else stays.
    }
  }

  /** A new mirror lacks the trees of earlier snapshots, but the files can be compared with the commit again. */
  async #recoverFromLostMirror(): Promise<void> {
    if (this.#last.tree === this.first.tree) return;
    await this.checkout.mirror.revision(this.#last.tree).catch(() => {
      this.#last = this.first;
    });
  }
}
