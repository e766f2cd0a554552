import { constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, git, gitFailure, quietGit, tryGit } from "../git/git.ts";
import { checkedId, formatOf, userConfig, workBranch, writeGitFolder } from "../git/git-folder.ts";
import type { Mirror } from "../git/mirror.ts";
import { joinNames, splitNames } from "../git/names.ts";

/** Files, as the runner's git sees them: through the mirror and an index that no launched process can reach. */
export interface Checkout {
  mirror: Mirror;
  root: string;
  index: string;
}

export function optionsFor(checkout: Checkout, input?: Uint8Array): GitOptions {
  // Files that are kept for reuse get renamed, and the inventory has already shown that they are untouched.
  return { folder: checkout.mirror.path, checkout, config: { "core.trustctime": "false" }, ...(input && { input }) };
}

/** Writes the files that are missing or differ from those in the index. */
export async function checkOut(checkout: Checkout, commit: string): Promise<void> {
  mkdirSync(checkout.root, { recursive: true });
  await quietGit(["read-tree", "--reset", "-u", "--no-recurse-submodules", checkedId(commit)], optionsFor(checkout));
}

const agentsConfig = `bare = false
${userConfig}
[gc]
auto = 0
[maintenance]
auto = false`;

/** A `.git` for the agent's own use, which borrows the mirror's objects. The runner never reads it. */
export function writePrivateGit({ mirror, root, index }: Checkout, commit: string): void {
  const folder = join(root, ".git");
  writeGitFolder(folder, formatOf(commit), agentsConfig);
  writeFileSync(join(folder, "refs/heads", workBranch), `${commit}\n`);
  writeFileSync(join(folder, "objects/info/alternates"), `${objectsOf(mirror)}\n`);
  // Without the flag the new file is truncated first, which makes ext4 write it to disk at once.
  const copy = (source: string, name: string): void =>
    copyFileSync(source, join(folder, name), constants.COPYFILE_EXCL);
  copy(index, "index");
  if (existsSync(join(mirror.path, "shallow"))) copy(join(mirror.path, "shallow"), "shallow");
}

export function objectsOf(mirror: Mirror): string {
  return join(mirror.path, "objects");
}

export async function ignoredAmong(checkout: Checkout, paths: string[]): Promise<Set<string>> {
  // This command refuses literal pathspecs, so `./` keeps a leading colon from being read as magic.
  const exit = await tryGit(["check-ignore", "--no-index", "-z", "--stdin"], {
    ...optionsFor(checkout, joinNames(paths.map((path) => `./${path}`))),
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  if (exit.code > 1) throw gitFailure("check-ignore", exit);
  return new Set(splitNames(exit.stdout).map((path) => path.slice("./".length)));
}

export async function lfsPathsAmong(checkout: Checkout, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const fields = splitNames(
    await git(["check-attr", "-z", "--stdin", "filter"], optionsFor(checkout, joinNames(paths))),
  );
  return paths.filter((_, index) => fields[index * 3 + 2] === "lfs");
}

export function isNamed(path: string, name: ".gitattributes" | ".gitignore"): boolean {
  return path === name || path.endsWith(`/${name}`);
}
