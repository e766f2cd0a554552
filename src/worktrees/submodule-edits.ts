import { join } from "node:path";
import type { Notice } from "../orchestrator/core/model/values.ts";
import { listed } from "../util/text.ts";
import type { Checkout } from "./checkout.ts";
import { isReachable } from "./files.ts";
import type { Inventory } from "./inventory.ts";
import { type Survey, survey } from "./survey.ts";
import { statOf } from "./walk.ts";

/** Gives a function that tells what has been edited inside submodules since, which no snapshot holds. */
export async function watchSubmodules(checkout: Checkout, submodules: Set<string>): Promise<() => Promise<Notice[]>> {
  const before = new Map<string, Inventory | undefined>();
  for (const path of submodules) before.set(path, (await surveyOf(checkout, path))?.inventory);

  return async () => {
    const notices: Notice[] = [];
    for (const [path, inventory] of before) {
      const now = submodules.has(path) ? await surveyOf(checkout, path, inventory) : null;
      const edited = now ? [...now.written, ...now.removed].sort() : [];
      if (edited.length === 0) continue;
      const detail = `The edits to ${listed(edited)} were left out: a submodule changes only in its own repository.`;
      notices.push({ kind: "submodule-edit", path, detail });
    }
    return notices;
  };
}

async function surveyOf(checkout: Checkout, path: string, inventory: Inventory = new Map()): Promise<Survey | null> {
  if (!isReachable(checkout.root, path) || !statOf(checkout.root, path)?.isDirectory()) return null;
  const known = { inventory, submodules: new Set<string>(), setupOutput: new Set<string>() };
  return survey({ ...checkout, root: join(checkout.root, path) }, known, () => false);
}
