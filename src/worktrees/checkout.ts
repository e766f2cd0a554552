import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { checkedId, type GitOptions, git, gitError, tryGit } from "../git/git.ts";
import type { Mirror } from "../git/mirror.ts";
import { joinNames, splitNames } from "../git/names.ts";
import { type DirectoryCache, type MoveResult, minFilesToCache, moveUntouched } from "./directory-cache.ts";
import { type FileStates, rescanFiles, scanFiles, stampRecentFiles } from "./file-states.ts";

/** Files as the runner's git sees them: through the mirror and an index that no launched process can reach. */
export interface Checkout {
  mirror: Mirror;
  root: string;
  index: string;
}

export function gitOptions(checkout: Checkout, input?: Uint8Array): GitOptions {
  const { path: gitDir, signal } = checkout.mirror;
  // Cached files get renamed, which updates their change time. Their stamps have already shown them to be untouched.
  return { gitDir, signal, checkout, input, config: { "core.trustctime": "false" } };
}

/** Writes the files that are missing or differ from those in the index. */
export async function checkOut(checkout: Checkout, commit: string): Promise<void> {
  mkdirSync(checkout.root, { recursive: true });
  await git(["read-tree", "--reset", "-u", "--no-recurse-submodules", checkedId(commit)], gitOptions(checkout));
}

/** A checkout as git wrote it, before anything ran in it. */
export interface CleanCheckout {
  commit: string;
  states: FileStates;
}

/** The untouched files of finished checkouts, by mirror, so that git writes only the rest for the next one. */
export type CheckoutCache = DirectoryCache<CleanCheckout & MoveResult>;

export async function checkOutWithCache(
  cache: CheckoutCache,
  checkout: Checkout,
  commit: string,
): Promise<CleanCheckout> {
  const { mirror, root, index } = checkout;
  const reused = await cache.take(mirror.path, async (directory, cached) => {
    const changed = (await mirror.changes(cached.commit, commit).catch(() => null))?.map(({ path }) => path);
    // Git does not write a file again just because its attributes have changed.
    if (!changed || changed.some((path) => isNamed(path, ".gitattributes"))) return undefined;
    renameSync(join(directory, "files"), root);
    renameSync(join(directory, "index"), index);
    return { states: cached.states, stale: [...cached.lost, ...cached.moved, ...changed] };
  });
  await checkOut(checkout, commit);
  if (reused) return { commit, states: await rescanFiles(root, reused.states, reused.stale) };
  const states = await scanFiles(root);
  if (states.size >= minFilesToCache) await stampRecentFiles(root, states);
  return { commit, states };
}

/** Moves a finished checkout's untouched files into the cache. */
export async function cacheCheckout(cache: CheckoutCache, checkout: Checkout, clean: CleanCheckout): Promise<void> {
  if (clean.states.size < minFilesToCache) return;
  await cache.put(checkout.mirror.path, async (directory) => {
    mkdirSync(directory);
    const result = await moveUntouched(checkout.root, join(directory, "files"), clean.states);
    renameSync(checkout.index, join(directory, "index"));
    return { ...clean, ...result };
  });
}

export function objectsPath(mirror: Mirror): string {
  return join(mirror.path, "objects");
}

export async function filterIgnored(checkout: Checkout, paths: string[]): Promise<Set<string>> {
  // This command refuses literal pathspecs, so `./` keeps a leading colon from being read as magic.
  const result = await tryGit(["check-ignore", "--no-index", "-z", "--stdin"], {
    ...gitOptions(checkout, joinNames(paths.map((path) => `./${path}`))),
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  if (result.code > 1) throw gitError("check-ignore", result);
  return new Set(splitNames(result.stdout).map((path) => path.slice("./".length)));
}

export async function filterLfsPaths(checkout: Checkout, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const fields = splitNames(
    await git(["check-attr", "-z", "--stdin", "filter"], gitOptions(checkout, joinNames(paths))),
  );
  return paths.filter((_, index) => fields[index * 3 + 2] === "lfs");
}

export function isNamed(path: string, name: ".gitattributes" | ".gitignore"): boolean {
  return path === name || path.endsWith(`/${name}`);
}
