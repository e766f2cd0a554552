import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { foldersAbove } from "../git/names.ts";
import type { Setup } from "../orchestrator/core/model/gate.ts";
import type { Exit, Launcher, SandboxDirs } from "../sandbox/process/launch.ts";
import { sha256 } from "../util/digest.ts";
import { clearWayTo, isReachable, matcherOf } from "./files.ts";
import { copy, type Install, InstallCache, type Part } from "./install-cache.ts";
import { type Inventory, isFolder, settledStampOf, tickMs } from "./inventory.ts";
import { salvage } from "./salvage.ts";
import { fewestFiles, Shelf } from "./shelf.ts";
import type { Trash } from "./trash.ts";
import { statOf, walk } from "./walk.ts";
import type { SetupExit } from "./worktree.ts";

/** The worktree that is being set up. */
export interface Site {
  repository: string;
  place: SandboxDirs;
  /** Its tracked files. */
  inventory: Inventory;
  /** Gains what a reused install puts in the checkout. */
  setupOutput: Set<string>;
  /** The folder that holds the place. */
  slot: string;
  /** Each is called once the slot has been moved aside, with where its old paths now lead. */
  onRelease: ((moved: (path: string) => string) => Promise<void>)[];
}

type Reuse = NonNullable<Setup["reuse"]>;
type Stamps = Map<string, { stamp: string | null }>;

/** Installs once for each key, and gives every later worktree a private view or copy of the result. */
export class Installs {
  readonly #cache: InstallCache;
  /** Copies that a worktree left exactly as it got them. */
  readonly #copies: Shelf<Stamps>;
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(
    private readonly launcher: Launcher,
    trash: Trash,
  ) {
    this.#cache = new InstallCache(trash);
    this.#copies = new Shelf(trash);
  }

  async provide(
    site: Site,
    command: string,
    reuse: Reuse,
    signal: AbortSignal,
    run: () => Promise<Exit>,
  ): Promise<SetupExit> {
    const started = performance.now();
    const key = this.#keyOf(site, command, reuse);
    while (this.#running.has(key) && !signal.aborted) await settledOrAborted(this.#running.get(key), signal);
    if (signal.aborted) return resultOf(await run());

    const install = this.#cache.use(key);
    if (!install) {
      const making = this.#make(key, site, reuse, run).finally(() => this.#running.delete(key));
      this.#running.set(key, making);
      return making;
    }
    site.onRelease.push(async () => this.#cache.release(install));
    if (!install.parts.every((part) => fits(part, site.inventory))) return resultOf(await run());
    for (const [index, part] of install.parts.entries()) await this.#putInPlace(site, install, index, part);
    const durationMs = Math.round(performance.now() - started);
    return { ending: "exited", code: 0, durationMs, output: install.output, blockedHosts: [], ok: true, reused: true };
  }

  close(): void {
    this.#cache.close();
    this.#copies.close();
  }

  #keyOf({ repository, place, inventory }: Site, command: string, reuse: Reuse): string {
    const isKeyFile = matcherOf(reuse.keyFiles);
    const files = [...inventory].filter(([path, item]) => !isFolder(item) && isKeyFile(path));
    const contents = files.map(([path, { mode, digest }]) => `${path} ${mode} ${digest}`).sort();
    const { worktree, home } = this.launcher.inside(place);
    return sha256(JSON.stringify([repository, command, reuse.folders, worktree, home, contents]));
  }

  async #make(key: string, site: Site, reuse: Reuse, run: () => Promise<Exit>): Promise<SetupExit> {
    const result = resultOf(await run());
    if (!result.ok) return result;
    const parts = await partsOf(site, reuse);
    if (parts.every((part) => fits(part, site.inventory))) {
      await this.#cache.add(key, parts, ({ within, path }) => join(site.place[within], path), result.output);
    }
    return result;
  }

  async #putInPlace(site: Site, install: Install, index: number, part: Part): Promise<void> {
    const lower = join(install.folder, String(index));
    const target = join(site.place[part.within], part.path);
    clearWayTo(site.place[part.within], part.path);
    if (part.within === "worktree") site.setupOutput.add(part.path);
    if (!part.isFolder) return copy(lower, target);
    if (this.launcher.canOverlay) {
      const layer = join(site.slot, `overlay-${site.place.overlays.length}`);
      const overlay = { lower, target, upper: join(layer, "upper"), work: join(layer, "work") };
      for (const folder of [target, overlay.upper, overlay.work]) mkdirSync(folder, { recursive: true });
      site.place.overlays.push(overlay);
      return;
    }

    const spare = await this.#copies.take(lower);
    if (spare) renameSync(spare.folder, target);
    else await copy(lower, target);
    if (install.files < fewestFiles) return;
    const stamps = spare?.value ?? (await stampsOf(target));
    site.onRelease.push((moved) =>
      this.#copies.put(lower, async (folder) => {
        const isThere = isReachable(moved(site.place[part.within]), part.path);
        const salvaged = isThere ? await salvage(moved(target), folder, stamps) : null;
        if (salvaged?.lost.length !== 0) throw new Error("The copy was changed.");
        await setTimeout(tickMs + 2);
        for (const path of salvaged.moved) {
          const stats = statOf(folder, path);
          stamps.set(path, { stamp: stats ? settledStampOf(stats) : null });
        }
        return stamps;
      }),
    );
  }
}

export function resultOf(exit: Exit): SetupExit {
  return { ...exit, ok: exit.ending === "exited" && exit.code === 0, reused: false };
}

/** Whether a path in the checkout is one that the install makes. */
export function installedMatcher(reuse: Reuse | undefined): (path: string) => boolean {
  return matcherOf(reuse?.folders.filter((glob) => !glob.startsWith("~/")) ?? []);
}

async function partsOf({ place }: Site, reuse: Reuse): Promise<Part[]> {
  const inHome = reuse.folders.filter((glob) => glob.startsWith("~/")).map((glob) => glob.slice("~/".length));
  const parts: Part[] = [];
  for (const within of ["worktree", "home"] as const) {
    const matches = within === "home" ? matcherOf(inHome) : installedMatcher(reuse);
    await walk(place[within], "", (path, stats) => {
      if (!matches(path)) return path !== ".git";
      parts.push({ within, path, isFolder: stats.isDirectory() });
      return false;
    });
  }
  return parts;
}

/** A part may not cover anything that is committed, since it would bring one tree's files into another. */
function fits({ within, path }: Part, tracked: Inventory): boolean {
  if (within === "home") return true;
  return !tracked.has(path) && foldersAbove(path).every((above) => !tracked.has(above) || isFolder(tracked.get(above)));
}

async function stampsOf(folder: string): Promise<Stamps> {
  await setTimeout(tickMs + 2);
  const stamps: Stamps = new Map();
  await walk(folder, "", (path, stats) => {
    stamps.set(path, { stamp: settledStampOf(stats) });
    return true;
  });
  return stamps;
}

function settledOrAborted(promise: Promise<unknown> | undefined, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      signal.removeEventListener("abort", finish);
      resolve();
    };
    signal.addEventListener("abort", finish);
    Promise.resolve(promise).then(finish, finish);
  });
}
