import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Setup } from "../orchestrator/core/model/gate.ts";
import type { Exit, Launcher, SandboxDirs } from "../sandbox/process/launch.ts";
import type { Checkout } from "./checkout.ts";
import { Content } from "./content.ts";
import { findFiles, isReachable, readPlainFile, writePlainFile } from "./files.ts";
import { type Installs, installedMatcher, resultOf, type Site } from "./installs.ts";
import { type Inventory, isFolder, itemOf } from "./inventory.ts";
import type { Pool } from "./pool.ts";
import { setupOutputOf } from "./setup-output.ts";
import { Snapshots } from "./snapshots.ts";
import { watchSubmodules } from "./submodule-edits.ts";
import { statOf } from "./walk.ts";
import type { SetupExit, Worktree, WorktreeSource } from "./worktree.ts";

export interface Shared {
  launcher: Launcher;
  pool: Pool;
  installs: Installs;
}

/** The folder of one worktree: its place, and beside it what only the runner sees. */
export interface Slot {
  folder: string;
  onRelease: Site["onRelease"];
  release(): void;
}

const setupTimeoutMs = 60 * 60 * 1000;

export async function openWorktree(shared: Shared, slot: Slot, source: WorktreeSource): Promise<Worktree> {
  const { repository, mirror, commit } = source;
  const within = (name: string): string => join(slot.folder, name);
  const checkout: Checkout = { mirror, root: within("worktree"), index: within("checkout-index") };
  const pristine = await shared.pool.checkOut(checkout, commit);
  slot.onRelease.push((moved) =>
    shared.pool.keep({ mirror, root: moved(checkout.root), index: moved(checkout.index) }, pristine),
  );

  const content = new Content(checkout, source);
  const replaced = await content.completeCheckout(commit, candidatesIn(pristine.inventory));
  const inventory = replaced.length === 0 ? pristine.inventory : new Map(pristine.inventory);
  for (const path of replaced) {
    const stats = statOf(checkout.root, path);
    if (stats) inventory.set(path, await itemOf(checkout.root, path, stats));
  }
  const { tree } = await mirror.revision(commit);
  const snapshots = new Snapshots({ ...checkout, index: within("snapshot-index") }, { tree, inventory }, content);

  const [home, tmp] = [within("home"), within("tmp")];
  for (const folder of [home, tmp]) mkdirSync(folder);
  const place: SandboxDirs = { worktree: checkout.root, home, tmp, readOnly: content.borrowed, overlays: [] };

  let setupEndedAt = Number.POSITIVE_INFINITY;
  async function setUp({ run, reuse }: Setup, options: Parameters<Worktree["setUp"]>[1]): Promise<SetupExit> {
    const launch = (): Promise<Exit> =>
      shared.launcher.launch({
        phase: "setup",
        repository,
        place,
        command: "sh",
        args: ["-c", run],
        timeoutMs: setupTimeoutMs,
        ...options,
      });
    const { known } = snapshots;
    const site: Site = { repository, place, ...known, slot: slot.folder, onRelease: slot.onRelease };
    const exit = reuse
      ? await shared.installs.provide(site, run, reuse, options.signal, launch)
      : resultOf(await launch());
    setupEndedAt = Date.now();
    if (exit.reused) return exit;
    for (const path of await setupOutputOf(checkout.root, known, installedMatcher(reuse))) known.setupOutput.add(path);
    return exit;
  }

  function adopt(matches: (path: string) => boolean): void {
    for (const path of [...snapshots.setupOutput].filter(matches)) {
      const stats = isReachable(checkout.root, path) ? statOf(checkout.root, path) : undefined;
      if (stats?.isFile() && Math.floor(stats.ctimeMs) > setupEndedAt) snapshots.setupOutput.delete(path);
    }
  }

  return {
    place,
    notices: content.notices,
    setUp,
    snapshot: (strays = []) => snapshots.take(strays),
    adopt,
    watchSubmodules: () => watchSubmodules(checkout, content.submodules),
    undoEdits: () => snapshots.undoEdits(),
    restore: (target) => snapshots.restore(target),
    find: (folder, glob) => findFiles(place[folder], glob),
    read: async (folder, path, maxBytes) => readPlainFile(place[folder], path, maxBytes),
    write: async (folder, path, text) => writePlainFile(place[folder], path, text),
    [Symbol.asyncDispose]: async () => slot.release(),
  };
}

/** Git leaves a folder empty only for a submodule. */
function candidatesIn(inventory: Inventory): { folders: string[]; files: string[] } {
  const paths = [...inventory.keys()];
  const filled = new Set(paths.map((path) => dirname(path)));
  return {
    folders: paths.filter((path) => isFolder(inventory.get(path)) && !filled.has(path)),
    files: paths.filter((path) => !isFolder(inventory.get(path))),
  };
}
