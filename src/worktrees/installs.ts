import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { parentDirectories } from "../git/names.ts";
import type { Setup } from "../orchestrator/core/model/gate.ts";
import type { Exit, Launcher, SandboxDirs } from "../sandbox/launch.ts";
import { sha256 } from "../util/digest.ts";
import { exec } from "../util/exec.ts";
import { pathMatcher } from "../util/path-matcher.ts";
import { tail } from "../util/text.ts";
import { abortable } from "../util/waiting.ts";
import type { Trash } from "./cleanup.ts";
import { DirectoryCache, minFilesToCache, moveUntouched, type Stamps } from "./directory-cache.ts";
import { type FileStates, isDirectory, reliableStamp, waitForClockTick } from "./file-states.ts";
import { clearPath, hasRealParents, statPath, walk } from "./files.ts";
import type { SetupExit } from "./worktree.ts";

/** The worktree that is being set up. */
export interface InstallTarget {
  repository: string;
  dirs: SandboxDirs;
  /** Its tracked files. */
  states: FileStates;
  /** What a reused install puts in the checkout is added to this. */
  setupOutput: Set<string>;
  /** The directory that holds the worktree's directories. */
  slot: string;
  /** Called once the slot has been moved aside. `moved` turns an old path into the new one. */
  onRelease: ((moved: (path: string) => string) => Promise<void>)[];
}

type Reuse = NonNullable<Setup["reuse"]>;

/** Installs once for each key, and gives every later worktree a private view or copy of the result. */
export class Installs {
  readonly #cache: InstallCache;
  /** Copies that a worktree left exactly as it got them. */
  readonly #copies: DirectoryCache<Stamps>;
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(
    private readonly launcher: Launcher,
    trash: Trash,
  ) {
    this.#cache = new InstallCache(trash);
    this.#copies = new DirectoryCache(trash);
  }

  async install(
    target: InstallTarget,
    command: string,
    reuse: Reuse,
    signal: AbortSignal,
    run: () => Promise<Exit>,
  ): Promise<SetupExit> {
    const started = performance.now();
    const key = this.#cacheKey(target, command, reuse);
    for (let other = this.#running.get(key); other && !signal.aborted; other = this.#running.get(key)) {
      // If the other install fails, this worktree runs its own.
      await abortable(other, signal).catch(() => {});
    }
    // The launcher reports the cancellation.
    if (signal.aborted) return toSetupExit(await run());

    const install = this.#cache.use(key);
    if (!install) {
      const installing = this.#installAndCache(key, target, reuse, run).finally(() => this.#running.delete(key));
      this.#running.set(key, installing);
      return installing;
    }
    target.onRelease.push(async () => this.#cache.release(install));
    if (!install.paths.every((item) => avoidsTrackedFiles(item, target.states))) return toSetupExit(await run());
    for (const [index, item] of install.paths.entries()) await this.#putInPlace(target, install, index, item);
    const durationMs = Math.round(performance.now() - started);
    return {
      ending: "exited",
      code: 0,
      durationMs,
      output: install.output,
      blockedHosts: [],
      ok: true,
      reused: true,
      launched: false,
    };
  }

  close(): void {
    this.#cache.close();
    this.#copies.close();
  }

  #cacheKey({ repository, dirs, states }: InstallTarget, command: string, reuse: Reuse): string {
    const isKeyFile = pathMatcher(reuse.keyFiles);
    const files = [...states].filter(([path, state]) => !isDirectory(state) && isKeyFile(path));
    const contents = files.map(([path, { mode, digest }]) => `${path} ${mode} ${digest}`).sort();
    const { worktree, home } = this.launcher.inside(dirs);
    return sha256(JSON.stringify([repository, command, reuse.folders, worktree, home, contents]));
  }

  async #installAndCache(
    key: string,
    target: InstallTarget,
    reuse: Reuse,
    run: () => Promise<Exit>,
  ): Promise<SetupExit> {
    const result = toSetupExit(await run());
    if (!result.ok) return result;
    const paths = await findInstalledPaths(target, reuse);
    if (paths.every((item) => avoidsTrackedFiles(item, target.states))) {
      await this.#cache.add(key, paths, ({ area, path }) => join(target.dirs[area], path), result.output);
    }
    return result;
  }

  async #putInPlace(target: InstallTarget, install: CachedInstall, index: number, item: InstalledPath): Promise<void> {
    const lower = join(install.directory, String(index));
    const destination = join(target.dirs[item.area], item.path);
    clearPath(target.dirs[item.area], item.path);
    if (item.area === "worktree") target.setupOutput.add(item.path);
    if (!item.isDirectory) return copy(lower, destination);
    if (this.launcher.canOverlay) {
      const layer = join(target.slot, `overlay-${target.dirs.overlays.length}`);
      const overlay = { lower, target: destination, upper: join(layer, "upper"), work: join(layer, "work") };
      for (const directory of [destination, overlay.upper, overlay.work]) mkdirSync(directory, { recursive: true });
      target.dirs.overlays.push(overlay);
      return;
    }

    const cached = await this.#copies.take(lower, async (copied, stamps) => {
      renameSync(copied, destination);
      return stamps;
    });
    if (!cached) await copy(lower, destination);
    if (install.files < minFilesToCache) return;
    const stamps = cached ?? (await readStamps(destination));
    target.onRelease.push((moved) =>
      this.#copies.put(lower, async (directory) => {
        const isThere = hasRealParents(moved(target.dirs[item.area]), item.path);
        const result = isThere ? await moveUntouched(moved(destination), directory, stamps) : null;
        if (result?.lost.length !== 0) throw new Error("The copy was changed.");
        await waitForClockTick();
        for (const path of result.moved) {
          const stats = statPath(directory, path);
          stamps.set(path, { stamp: stats ? reliableStamp(stats) : null });
        }
        return stamps;
      }),
    );
  }
}

export function toSetupExit(exit: Exit): SetupExit {
  return { ...exit, ok: exit.ending === "exited" && exit.code === 0, reused: false, launched: true };
}

/** Whether a path in the checkout is one that the install makes. */
export function installedMatcher(reuse: Reuse | undefined): (path: string) => boolean {
  return pathMatcher(reuse?.folders.filter((glob) => !glob.startsWith("~/")) ?? []);
}

async function findInstalledPaths({ dirs }: InstallTarget, reuse: Reuse): Promise<InstalledPath[]> {
  const inHome = reuse.folders.filter((glob) => glob.startsWith("~/")).map((glob) => glob.slice("~/".length));
  const paths: InstalledPath[] = [];
  for (const area of ["worktree", "home"] as const) {
    const matches = area === "home" ? pathMatcher(inHome) : installedMatcher(reuse);
    await walk(dirs[area], "", (path, stats) => {
      if (!matches(path)) return path !== ".git";
      paths.push({ area, path, isDirectory: stats.isDirectory() });
      return false;
    });
  }
  return paths;
}

/** An installed path may not cover anything that is committed, since that would bring one tree's files into another. */
function avoidsTrackedFiles({ area, path }: InstalledPath, tracked: FileStates): boolean {
  if (area === "home") return true;
  return (
    !tracked.has(path) &&
    parentDirectories(path).every((parent) => !tracked.has(parent) || isDirectory(tracked.get(parent)))
  );
}

async function readStamps(directory: string): Promise<Stamps> {
  await waitForClockTick();
  const stamps: Stamps = new Map();
  await walk(directory, "", (path, stats) => {
    stamps.set(path, { stamp: reliableStamp(stats) });
    return true;
  });
  return stamps;
}

/** A file or directory that an install made. */
interface InstalledPath {
  area: "worktree" | "home";
  path: string;
  isDirectory: boolean;
}

/** The nth path lies at `directory/n`. No launched process can write there. */
interface CachedInstall {
  key: string;
  directory: string;
  paths: InstalledPath[];
  output: string;
  files: number;
  bytes: number;
  users: number;
  idleTimer: NodeJS.Timeout;
}

const copyTimeoutMs = 60 * 60 * 1000;
const maxInstalls = 16;
const maxBytes = 10 * 1024 ** 3;
const idleMs = 24 * 60 * 60 * 1000;

/** Finished installs, by key. It lives as long as the process, so a new toolchain or new grants start afresh. */
class InstallCache {
  /** The least recently used comes first. */
  readonly #installs = new Map<string, CachedInstall>();

  constructor(private readonly trash: Trash) {}

  /** It is not removed before its `release`. */
  use(key: string): CachedInstall | undefined {
    const install = this.#installs.get(key);
    if (!install) return undefined;
    this.#installs.delete(key);
    this.#installs.set(key, install);
    install.users++;
    return install;
  }

  release(install: CachedInstall): void {
    install.users--;
    install.idleTimer.refresh();
    this.#trim();
  }

  /** Takes a copy, since the files may have hard links in the worktree that installed them. */
  async add(
    key: string,
    paths: InstalledPath[],
    sourcePath: (item: InstalledPath) => string,
    output: string,
  ): Promise<void> {
    const directory = this.trash.newPath();
    let [files, bytes] = [0, 0];
    try {
      mkdirSync(directory);
      for (const [index, item] of paths.entries()) await copy(sourcePath(item), join(directory, String(index)));
      await walk(directory, "", (_, stats) => {
        files++;
        bytes += stats.blocks * 512;
        return true;
      });
    } catch {
      // The install still succeeded, and the next worktree runs its own.
      return this.trash.add(directory);
    }
    const idleTimer = setTimeout(() => this.#remove(install), idleMs).unref();
    const install: CachedInstall = { key, directory, paths, output, files, bytes, users: 0, idleTimer };
    this.#installs.set(key, install);
    this.#trim();
  }

  close(): void {
    for (const { idleTimer } of this.#installs.values()) clearTimeout(idleTimer);
  }

  #trim(): void {
    for (const install of this.#installs.values()) {
      const bytes = [...this.#installs.values()].reduce((sum, each) => sum + each.bytes, 0);
      if (this.#installs.size > maxInstalls || bytes > maxBytes) this.#remove(install);
    }
  }

  #remove(install: CachedInstall): void {
    if (install.users > 0) return;
    clearTimeout(install.idleTimer);
    this.#installs.delete(install.key);
    this.trash.add(install.directory);
  }
}

/** `cp` is several times faster than `fs.cp`, and shares blocks where the file system can. */
async function copy(from: string, to: string): Promise<void> {
  const options = { env: { PATH: process.env.PATH }, timeoutMs: copyTimeoutMs };
  const { code, stderr } = await exec("cp", ["-a", "--", from, to], options);
  if (code !== 0) throw new Error(`An install could not be copied: ${tail(stderr.trim(), 2000)}`);
}
