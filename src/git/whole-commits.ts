import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { tryGit } from "./git.ts";
import { checkedId, writeAtomically } from "./git-folder.ts";
import type { Objects } from "./objects.ts";

/** Each ref here is named for a commit whose history and files are all in the mirror. Fetches start from them. */
export const wholeRefs = "refs/whole";

/** A commit's own object proves nothing, since an interrupted transfer may have left it without the rest. */
export async function isWhole(objects: Objects, commit: string): Promise<boolean> {
  const { folder } = objects;
  if ((await objects.find(commit))?.type !== "commit") return false;
  if (existsSync(join(folder, wholeRefs, commit))) return true;
  const { code } = await tryGit(["rev-list", "--objects", "--quiet", commit, "--not", "--all", "--"], { folder });
  if (code === 0) markWhole(folder, commit);
  return code === 0;
}

export function markWhole(folder: string, commit: string): void {
  writeAtomically(folder, `${wholeRefs}/${checkedId(commit)}`, `${commit}\n`);
}

export function wholeCommits(folder: string): string[] {
  return existsSync(join(folder, wholeRefs)) ? readdirSync(join(folder, wholeRefs)) : [];
}
