// Decides what a set-up takes from the cache and what it leaves there. docs/caches.md has the rules.

import { basename } from "node:path";
import type { OperatorSettings } from "../config/settings.ts";
import { lockFiles } from "../orchestrator/core/lock-files.ts";
import type { Setup } from "../orchestrator/core/model/gate.ts";
import type { Exit, Launcher } from "../sandbox/launch.ts";
import { gitConfig, populateHome } from "../sandbox/private-home.ts";
import { sha256 } from "../util/digest.ts";
import { listed, tail } from "../util/text.ts";
import { abortable } from "../util/waiting.ts";
import { CacheCopies, type CopyTarget, measure, type NewEntry, type Place } from "./cache-copies.ts";
import { type CachedItem, type CacheEntry, CacheStore } from "./cache-store.ts";
import type { Baseline } from "./changes.ts";
import type { Trash } from "./cleanup.ts";
import { credentialPaths, type DownloadCache, downloadCaches, pnpmSettings } from "./download-caches.ts";
import { environmentDigest } from "./environment-digest.ts";
import { hasRealParents, readPlainFile, statPath } from "./files.ts";
import {
  findAllOutput,
  findInstalled,
  findUntracked,
  isVacant,
  keyFiles,
  makeSourcesNewer,
  overlaps,
} from "./setup-paths.ts";
import type { SetupExit, WorktreeSource } from "./worktree.ts";

/** What all of a process's set-ups share. */
export interface Caches {
  launcher: Launcher;
  settings: Pick<OperatorSettings, "home" | "cacheBytes" | "env" | "grants">;
  store: CacheStore;
  copies: CacheCopies;
  /** The installs under way, by the key that they will be saved under. */
  running: Map<string, Promise<unknown>>;
}

export function openCaches(
  { launcher, settings }: Pick<Caches, "launcher" | "settings">,
  owner: string,
  trash: Trash,
): Caches {
  const store = new CacheStore(settings.home, owner, settings.cacheBytes, trash);
  store.trim();
  return { launcher, settings, store, copies: new CacheCopies(store, trash), running: new Map() };
}

/** The worktree that is being set up. What a reused install puts in the checkout is added to its `setupOutput`. */
export interface InstallTarget extends CopyTarget, Baseline {
  source: WorktreeSource;
  /** It has all its submodules and LFS content. */
  isComplete: boolean;
}

/** An install that can be cached whole. */
interface Reusable {
  /** All that it depends on in the repository. */
  id: string;
  maxAgeMs: number;
  /** Null if what it made cannot be kept. */
  findOutput(): Promise<Place[] | null>;
  isWorthSaving: boolean;
}

const dayMs = 24 * 60 * 60 * 1000;
const weekMs = 7 * dayMs;
/** Each path costs a process to copy. */
const maxLoosePaths = 200;
const maxOutputBytes = 16 * 1024;
const lockFileNames = new Set(Object.values(lockFiles).flat());
/** Change it when entries of earlier versions must not be used. */
const format = 1;

/** One worktree's install: reused whole where that is safe, and otherwise run on the caches that can be restored. */
export class Install {
  readonly #downloads: DownloadCache[];
  readonly #reusable: Reusable | null;
  readonly #placed: Place[] = [];
  /** The cached version of each download cache that this worktree has restored or saved. */
  readonly #known = new Map<string, { fingerprint?: string; install?: string; expiresAt: number }>();
  readonly #notes: string[] = [];
  #environment = "";

  constructor(
    private readonly caches: Caches,
    private readonly target: InstallTarget,
    private readonly setup: Setup,
  ) {
    this.#downloads = downloadCaches([...target.states.keys()], setup.run);
    this.#reusable = this.#describeReusable();
  }

  async run(launch: () => Promise<Exit>, signal: AbortSignal): Promise<SetupExit> {
    const started = performance.now();
    const { source } = this.target;
    if (source.cache && this.setup.detected) {
      this.#notes.push("`cache` is not used, because the set-up is detected. Configure `setup`, or remove `cache`.");
    }
    const isOff = this.caches.store.maxBytes === 0 || signal.aborted;
    if (!isOff) this.#environment = await environmentDigest(this.caches, { ...source, signal });
    const exit = isOff ? toSetupExit(await launch()) : await this.#reuseOrLaunch(launch, signal);
    const notes = this.#notes.splice(0).map((note) => `\n[divisi] ${note}\n`);
    return { ...exit, output: exit.output + notes.join(""), durationMs: Math.round(performance.now() - started) };
  }

  /** Keeps what the gates downloaded. Only a trusted commit's own code may have run in the worktree. */
  async keepDownloads(): Promise<void> {
    if (this.#environment) await this.#saveDownloads(this.#downloads.filter(({ servesGates }) => servesGates));
  }

  async #reuseOrLaunch(launch: () => Promise<Exit>, signal: AbortSignal): Promise<SetupExit> {
    const reusable = this.#reusable;
    if (!reusable) return this.#launch(launch);
    const { running } = this.caches;
    const scopes = this.#scopes();
    const keys = scopes.map((scope) => this.#key(scope, reusable.id));
    const other = keys.map((key) => running.get(key)).find(Boolean);
    // If the other install fails, this worktree runs its own.
    if (other) await abortable(other, signal).catch(() => {});
    // The launcher reports the cancellation.
    if (signal.aborted) return toSetupExit(await launch());

    {
      using entry = this.#open(reusable.id, scopes);
      if (entry && (await this.#restoreInstall(entry))) {
        const exit = { ending: "exited", code: 0, durationMs: 0, output: entry.output ?? "" } as const;
        return { ...exit, blockedHosts: [], ok: true, reused: true, launched: false };
      }
    }
    const installing = this.#launch(launch);
    if (!reusable.isWorthSaving) return installing;
    const key = keys.at(-1) as string;
    running.set(key, installing);
    return installing.finally(() => running.get(key) === installing && running.delete(key));
  }

  #describeReusable(): Reusable | null {
    const { run, reuse, detected } = this.setup;
    const { source, states, submodules, isComplete } = this.target;
    const canSave = source.isTrusted === true || source.run !== undefined;
    if (reuse) {
      const files = keyFiles(states, reuse.keyFiles);
      return {
        id: sha256(JSON.stringify(["install", run, reuse.folders, files])),
        maxAgeMs: files.some(([path]) => lockFileNames.has(basename(path))) ? weekMs : dayMs,
        findOutput: () => findInstalled(this.target, reuse.folders),
        isWorthSaving: canSave,
      };
    }
    // Any other detected install may hold a build of the code, so it serves only its own commit. It is kept with all
    // that it wrote, which must include no granted secret and nothing inside a submodule.
    const hasSecrets = this.caches.settings.grants(source.repository).env.setup.length > 0;
    if (!detected || hasSecrets || submodules.size > 0 || !isComplete) return null;
    return {
      id: sha256(JSON.stringify(["commit", run, source.commit, source.base, source.lfs])),
      maxAgeMs: dayMs,
      findOutput: async () => {
        const places = await findAllOutput(this.target, this.#downloads);
        return places.length > maxLoosePaths || this.#changedCredentialFiles() ? null : places;
      },
      isWorthSaving: canSave && (source.isTrusted === true || source.commit === source.start),
    };
  }

  /** They are never kept, and the gates may need what the set-up wrote there. */
  #changedCredentialFiles(): boolean {
    const { home } = this.target.dirs;
    const { homeFiles } = this.caches.launcher.registries.settings();
    const written: Record<string, string> = { ".gitconfig": gitConfig, ...pnpmSettings, ...homeFiles };
    return credentialPaths.some(
      (path) =>
        hasRealParents(home, path) &&
        statPath(home, path) &&
        readPlainFile(home, path, 1024 * 1024)?.toString() !== (written[path] ?? null),
    );
  }

  async #restoreInstall(entry: CacheEntry): Promise<boolean> {
    const { dirs, source, setupOutput } = this.target;
    if (!entry.items.every((item) => isVacant(dirs, item))) return false;
    const forGates = this.#downloads.filter(({ servesGates }) => servesGates);
    // The runner cannot see writes to an overlay. It must see those to a commit's own output, and trusted downloads.
    const canOverlay = this.caches.launcher.canOverlay && this.setup.reuse !== undefined;
    const watched = source.isTrusted ? forGates.map(inHome) : [];
    const mayOverlay = (place: Place): boolean => canOverlay && !watched.some((other) => overlaps(place, other));

    const isItem = ({ path }: DownloadCache): boolean =>
      entry.items.some((item) => item.area === "home" && item.path === path);
    // These hold what the install made there, and what the gates added to it.
    if (this.setup.reuse) await this.#restoreDownloads(forGates.filter(isItem), mayOverlay, this.#reusable?.id);
    const items = entry.items.filter((item) => !this.#placed.some((place) => overlaps(item, place)));
    if (!(await this.#restore(entry, items, mayOverlay))) return false;
    await this.#restoreDownloads(forGates, mayOverlay);
    this.#writePnpmSettings();
    if (this.setup.reuse) for (const { area, path } of items) if (area === "worktree") setupOutput.add(path);
    if (!this.setup.reuse) this.#prepareDownloads();
    return true;
  }

  async #launch(launch: () => Promise<Exit>): Promise<SetupExit> {
    const reusable = this.#reusable?.isWorthSaving ? this.#reusable : null;
    const saveConfigured = await this.#restoreConfigured();
    const willSave = reusable !== null || this.target.source.isTrusted === true;
    await this.#restoreDownloads(this.#downloads, () => this.caches.launcher.canOverlay && !willSave);
    this.#writePnpmSettings();

    const exit = toSetupExit(await launch());
    if (!exit.ok) return exit;
    // A damaged install may have left overlays, whose content cannot be read from outside the sandbox.
    const places = this.target.dirs.overlays.length > 0 ? null : await reusable?.findOutput();
    if (reusable && places) {
      const expiresAt = Date.now() + (this.target.source.isTrusted ? reusable.maxAgeMs : dayMs);
      await this.#save("The install", reusable.id, { places, expiresAt, output: tail(exit.output, maxOutputBytes) });
    }
    await saveConfigured?.();
    // What a reusable install holds is already kept, and is saved as a download cache after the gates.
    const isKept = ({ path }: DownloadCache): boolean =>
      this.setup.reuse !== undefined && (places ?? []).some((place) => overlaps(place, inHome({ path })));
    await this.#saveDownloads(this.#downloads.filter((cache) => !isKept(cache)));
    return exit;
  }

  /** Restores the repository's `cache`. On a miss, gives the function that saves it. */
  async #restoreConfigured(): Promise<(() => Promise<void>) | undefined> {
    const { source, states, dirs } = this.target;
    if (!source.cache || this.setup.detected) return undefined;
    const { key, paths } = source.cache;
    const files = keyFiles(states, key);
    if (files.length === 0) {
      this.#notes.push(`\`cache\` is not used, because its \`key\` matches no committed file: ${listed(key)}.`);
      return undefined;
    }
    const id = sha256(JSON.stringify(["configured", this.setup.run, paths, files]));
    using entry = this.#open(id);
    const covering = entry?.items.filter((item) => !isVacant(dirs, item)) ?? [];
    const items = entry?.items.filter((item) => !covering.includes(item)) ?? [];
    if (entry && (await this.#restore(entry, items, () => false))) {
      makeSourcesNewer(this.target, entry.savedAt);
      const names = listed(covering.map(({ path }) => path));
      if (covering.length > 0) this.#notes.push(`\`cache\` did not restore ${names}, where files are committed.`);
      return undefined;
    }
    return async () => {
      if (!source.isTrusted) return;
      const places = await findUntracked(this.target, paths, this.#downloads);
      const details = { places, expiresAt: Date.now() + weekMs, downloads: this.#downloads };
      if (places.length > 0) await this.#save("`cache.paths`", id, details);
      else this.#notes.push(`Nothing was cached, because set-up made nothing in \`cache.paths\`: ${listed(paths)}.`);
    };
  }

  /** With `install`, only those that are known to hold that install's downloads. */
  async #restoreDownloads(
    wanted: DownloadCache[],
    mayOverlay: (place: Place) => boolean,
    install?: string,
  ): Promise<void> {
    for (const { path } of wanted) {
      const place = inHome({ path });
      if (this.#placed.some((other) => overlaps(place, other))) continue;
      using entry = this.#open(`downloads ${path}`);
      if (!entry || (install !== undefined && entry.install !== install)) continue;
      if (!(await this.#restore(entry, entry.items, mayOverlay))) continue;
      this.#known.set(path, { ...entry, fingerprint: entry.items[0]?.fingerprint });
    }
  }

  /** The commit that comes from this worktree will have to install, so its copies are made while the agent works. */
  #prepareDownloads(): void {
    if (this.caches.launcher.canOverlay) return;
    for (const { path } of this.#downloads.filter(({ servesGates }) => !servesGates)) {
      const entry = this.#open(`downloads ${path}`);
      if (entry) void this.caches.copies.prepare(entry).finally(() => entry[Symbol.dispose]());
    }
  }

  async #saveDownloads(wanted: DownloadCache[]): Promise<void> {
    const { dirs, source } = this.target;
    if (!source.isTrusted) return;
    const install = this.setup.reuse && this.#reusable?.id;
    for (const { path } of wanted) {
      if (!hasRealParents(dirs.home, path) || !statPath(dirs.home, path)?.isDirectory()) continue;
      const known = this.#known.get(path);
      const { fingerprint } = await measure(`${dirs.home}/${path}`);
      if (known?.fingerprint === fingerprint && known.install === install) continue;
      // A download cache only grows, so it starts afresh a week after it began.
      const expiresAt = known?.expiresAt ?? Date.now() + weekMs;
      const places = [inHome({ path })];
      await this.#save(`~/${path}`, `downloads ${path}`, { places, expiresAt, install, downloads: wanted });
      this.#known.set(path, { fingerprint, install, expiresAt });
    }
  }

  #writePnpmSettings(): void {
    if (/\bpnpm\b/.test(this.setup.run) || this.target.states.has("pnpm-lock.yaml")) {
      populateHome(this.target.dirs.home, pnpmSettings);
    }
  }

  async #restore(entry: CacheEntry, items: CachedItem[], mayOverlay: (place: Place) => boolean): Promise<boolean> {
    const isRestored = await this.caches.copies.restore(this.target, entry, items, mayOverlay);
    if (isRestored) this.#placed.push(...items);
    return isRestored;
  }

  async #save(what: string, id: string, details: Omit<NewEntry, "key" | "slot">): Promise<void> {
    const { dirs, slot } = this.target;
    const scope = this.#scopes().at(-1) as Scope;
    const bound = this.#hasOwnPaths() ? { directory: slot, key: this.#key(scope, id, slot) } : null;
    await this.caches.copies
      .save(dirs, { ...details, key: this.#key(scope, id), slot: bound })
      .catch((error: Error) => {
        this.#notes.push(`${what} was not cached. ${error.message}`);
      });
  }

  #open(id: string, scopes: Scope[] = [shared]): CacheEntry | undefined {
    const slots = this.#hasOwnPaths() ? [this.target.slot, undefined] : [undefined];
    return this.caches.store.open(scopes.flatMap((scope) => slots.map((slot) => this.#key(scope, id, slot))));
  }

  /** Whose entries it may read. It writes only to the last: a trusted worktree for all, any other for its own run. */
  #scopes(): Scope[] {
    const { isTrusted, run } = this.target.source;
    return isTrusted || run === undefined ? [shared] : [shared, { run }];
  }

  #key(scope: Scope, id: string, slot?: string): string {
    return sha256(JSON.stringify([format, this.target.source.repository, this.#environment, scope, id, slot]));
  }

  /** Without a sandbox, each worktree has a path of its own. */
  #hasOwnPaths(): boolean {
    const { dirs } = this.target;
    return this.caches.launcher.inside(dirs).worktree === dirs.worktree;
  }
}

const shared = "shared";
type Scope = typeof shared | { run: string };

function inHome({ path }: Pick<DownloadCache, "path">): Place {
  return { area: "home", path };
}

export function toSetupExit(exit: Exit): SetupExit {
  return { ...exit, ok: exit.ending === "exited" && exit.code === 0, reused: false, launched: true };
}
