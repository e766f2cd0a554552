import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { type Checkout, checkOut, isNamed } from "./checkout.ts";
import { type Inventory, settle, takeInventory } from "./inventory.ts";
import { salvage } from "./salvage.ts";
import { fewestFiles, Shelf } from "./shelf.ts";
import type { Trash } from "./trash.ts";

/** A checkout as git wrote it, before anything ran in it. */
export interface Pristine {
  commit: string;
  inventory: Inventory;
}

/** Keeps the untouched files of finished checkouts, so that the next one of that repository writes only the rest. */
export class Pool {
  readonly #spares: Shelf<Pristine>;

  constructor(private readonly trash: Trash) {
    this.#spares = new Shelf(trash);
  }

  async checkOut(checkout: Checkout, commit: string): Promise<Pristine> {
    const spare = await this.#spares.take(checkout.mirror.path);
    const reused = spare && (await convertsAlike(checkout, spare.value.commit, commit)) ? spare : undefined;
    if (reused) {
      renameSync(join(reused.folder, "files"), checkout.root);
      renameSync(join(reused.folder, "index"), checkout.index);
    }
    if (spare) this.trash.add(spare.folder);
    await checkOut(checkout, commit);
    const inventory = await takeInventory(checkout.root, reused?.value.inventory);
    if (!reused && inventory.size >= fewestFiles) await settle(checkout.root, inventory);
    return { commit, inventory };
  }

  /** Settles once it has taken what it wants from the checkout. */
  async keep({ mirror, root, index }: Checkout, pristine: Pristine): Promise<void> {
    if (pristine.inventory.size < fewestFiles) return;
    await this.#spares.put(mirror.path, async (folder) => {
      mkdirSync(folder);
      await salvage(root, join(folder, "files"), pristine.inventory);
      renameSync(index, join(folder, "index"));
      return pristine;
    });
  }

  close(): void {
    this.#spares.close();
  }
}

/** Git does not write a file again just because its attributes have changed. */
async function convertsAlike({ mirror }: Checkout, from: string, to: string): Promise<boolean> {
  const changes = await mirror.changes(from, to).catch(() => null);
  return changes?.every(({ path }) => !isNamed(path, ".gitattributes")) ?? false;
}
