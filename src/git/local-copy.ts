import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { revisionLines } from "./bundles.ts";
import { git } from "./git.ts";
import { commonFolderOf } from "./git-folder.ts";
import { wholeCommits } from "./whole-commits.ts";

/**
 * Packs commits of a local repository straight into the mirror. Unlike a fetch, it is one process, reads none of that
 * repository's settings, and takes no lock when the history is shallow.
 */
export async function copyCommits(folder: string, repository: string, commits: string[]): Promise<void> {
  const source = commonFolderOf(repository);
  if (!existsSync(join(source, "objects"))) throw new Error(`${repository} is not a git repository.`);
  // A partial clone lacks the files of earlier commits, so its history is left behind.
  const ends = [...shallowEnds(source), ...(isPartialClone(source) ? commits : [])];
  const known = new Set(shallowEnds(folder));
  const added = ends.filter((commit) => !known.has(commit));
  if (added.length > 0) appendFileSync(join(folder, "shallow"), `${added.join("\n")}\n`);

  mkdirSync(join(folder, "objects/pack"), { recursive: true });
  await git(["pack-objects", "--revs", "--delta-base-offset", "--quiet", join(folder, "objects/pack/pack")], {
    folder,
    env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(source, "objects").replace(/["\\]/g, "\\$&")}"` },
    config: { "pack.useBitmaps": "false" },
    input: revisionLines(commits, wholeCommits(folder)),
  });
}

function shallowEnds(folder: string): string[] {
  const file = join(folder, "shallow");
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
}

function isPartialClone(folder: string): boolean {
  const packs = join(folder, "objects/pack");
  return existsSync(packs) && readdirSync(packs).some((name) => name.endsWith(".promisor"));
}
