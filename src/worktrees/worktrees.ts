import { mkdirSync, mkdtempSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Launcher } from "../sandbox/process/launch.ts";
import { Installs } from "./installs.ts";
import { openWorktree, type Shared, type Slot } from "./open-worktree.ts";
import { Pool } from "./pool.ts";
import { discard, Trash } from "./trash.ts";
import type { Worktree, WorktreeSource, Worktrees } from "./worktree.ts";

export interface WorktreesOptions {
  home: string;
  owner: { id: string; folder: string };
  launcher: Launcher;
}

/** All that it makes lies in the owner's folder, so whoever finds the owner dead can remove it. */
export function createWorktrees({ home, owner, launcher }: WorktreesOptions): Worktrees {
  mkdirSync(owner.folder, { recursive: true });
  const folder = mkdtempSync(resolve(owner.folder, "w"));
  const trash = new Trash(folder);
  const shared: Shared = { launcher, pool: new Pool(trash), installs: new Installs(launcher, trash) };
  const taken = new Set<number>();
  const releases = new Set<Promise<void>>();

  /** Paths are used again, because without a sandbox an install can be reused only at the path it was made at. */
  function takeSlot(): Slot {
    let number = 0;
    while (taken.has(number)) number++;
    taken.add(number);
    const slot: Slot = { folder: join(folder, String(number)), onRelease: [], release };
    let isReleased = false;
    mkdirSync(slot.folder, { recursive: true });

    function release(): void {
      if (isReleased) return;
      isReleased = true;
      const done = clear().catch(() => {
        // A slot that cannot be moved aside is not used again, and goes with the whole folder.
      });
      releases.add(done);
      void done.then(() => releases.delete(done));
    }

    async function clear(): Promise<void> {
      const aside = trash.moveAside(slot.folder);
      taken.delete(number);
      await Promise.allSettled(slot.onRelease.map((step) => step((path) => aside + path.slice(slot.folder.length))));
      trash.add(aside);
    }

    return slot;
  }

  return {
    async open(source: WorktreeSource): Promise<Worktree> {
      const slot = takeSlot();
      return openWorktree(shared, slot, source).catch((error) => {
        slot.release();
        throw error;
      });
    },
    async close(): Promise<void> {
      await Promise.all(releases);
      shared.pool.close();
      shared.installs.close();
      trash.close();
      discard(home, [folder]);
    },
  };
}
