import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { type Checkout, checkOut, isNamed } from "./checkout.ts";
import { amendInventory, type Inventory, settle, takeInventory } from "./inventory.ts";
import { type Salvaged, salvage } from "./salvage.ts";
import { fewestFiles, Shelf } from "./shelf.ts";
import type { Trash } from "./trash.ts";

/** A checkout as git wrote it, before anything ran in it. */
export interface Pristine {
  commit: string;
  inventory: Inventory;
}

/** Keeps the untouched files of finished checkouts, so that the next one of that repository writes only the rest. */
export class Pool {
  readonly #spares: Shelf<Pristine & Salvaged>;

  constructor(private readonly trash: Trash) {
    this.#spares = new Shelf(trash);
  }

  async checkOut(checkout: Checkout, commit: string): Promise<Pristine> {
    const spare = await this.#spares.take(checkout.mirror.path);
    const changed = spare && (await changedBetween(checkout, spare.value.commit, commit));
    if (spare && changed) {
      renameSync(join(spare.folder, "files"), checkout.root);
      renameSync(join(spare.folder, "index"), checkout.index);
    }
    if (spare) this.trash.add(spare.folder);
    await checkOut(checkout, commit);
    if (spare && changed) {
      const { inventory, lost, moved } = spare.value;
      return { commit, inventory: await amendInventory(checkout.root, inventory, [...lost, ...moved, ...changed]) };
    }
    const inventory = await takeInventory(checkout.root);
    if (inventory.size >= fewestFiles) await settle(checkout.root, inventory);
    return { commit, inventory };
  }

  /** Settles once it has taken what it wants from the checkout. */
  async keep({ mirror, root, index }: Checkout, pristine: Pristine): Promise<void> {
    if (pristine.inventory.size < fewestFiles) return;
    await this.#spares.put(mirror.path, async (folder) => {
      mkdirSync(folder);
      const salvaged = await salvage(root, join(folder, "files"), pristine.inventory);
      renameSync(index, join(folder, "index"));
      return { ...pristine, ...salvaged };
    });
  }

  close(): void {
    this.#spares.close();
  }
}

/** Null if attributes are among the paths, since git does not write a file again just because those have changed. */
async function changedBetween({ mirror }: Checkout, from: string, to: string): Promise<string[] | null> {
  const paths = (await mirror.changes(from, to).catch(() => null))?.map(({ path }) => path);
  return paths?.every((path) => !isNamed(path, ".gitattributes")) ? paths : null;
}
