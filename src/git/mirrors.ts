import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { sha256 } from "../util/digest.ts";
import { readBundle, writeBundle } from "./bundles.ts";
import { readCommit, writeCommit } from "./commits.ts";
import { gitFailure, tryGit } from "./git.ts";
import { checkedId, formatOf } from "./git-folder.ts";
import { copyCommits } from "./local-copy.ts";
import { mergeTrees } from "./merge.ts";
import type { Mirror, Mirrors, Remote } from "./mirror.ts";
import { Objects } from "./objects.ts";
import { patchBetween } from "./patch.ts";
import { fetchCommits, isLocal, pushCommit, remoteTip } from "./remotes.ts";
import { changesBetween, editTree, openTree } from "./trees.ts";
import { ensureFormat, ensureMirror, repairMirror, tidyMirror } from "./upkeep.ts";
import { isWhole, markWhole } from "./whole-commits.ts";

/** With an `owner`, what a crash leaves half made or half deleted goes with that owner's other leftovers. */
export function createMirrors({ home, owner }: { home: string; owner?: { folder: string } }): Mirrors {
  const root = resolve(home, "mirrors");
  const drafts = owner?.folder ?? root;
  const mirrors = new Map<string, Mirror>();
  const repairs = new Map<string, Promise<void>>();

  async function openAt(folder: string): Promise<Mirror> {
    await ensureMirror(folder, drafts);
    const mirror = mirrors.get(folder) ?? mirrorAt(folder, drafts, openAt);
    mirrors.set(folder, mirror);
    return mirror;
  }

  return {
    open: (repository) => openAt(join(root, folderName(repository))),
    repair(repository: string): Promise<void> {
      const repair =
        repairs.get(repository) ??
        repairMirror(join(root, folderName(repository)), drafts).finally(() => repairs.delete(repository));
      repairs.set(repository, repair);
      return repair;
    },
  };
}

function folderName(name: string): string {
  return `${name.replace(/\W+/g, "-").slice(-40).replace(/^-/, "")}-${sha256(name).slice(0, 16)}.git`;
}

function mirrorAt(
  folder: string,
  drafts: string,
  openAt: (folder: string) => Promise<Mirror>,
  signal?: AbortSignal,
  objects = new Objects(folder),
  oneFetchAtATime = pLimit(1),
): Mirror {
  async function lacking(commits: string[]): Promise<string[]> {
    const whole = await Promise.all(commits.map((commit) => isWhole(objects, commit)));
    return commits.filter((_, index) => !whole[index]);
  }

  async function download(remote: () => Promise<Remote>, commits: string[]): Promise<void> {
    const missing = await lacking(commits);
    if (missing[0] === undefined) return;
    await ensureFormat(folder, drafts, formatOf(missing[0]));
    const source = await remote();
    await (isLocal(source)
      ? copyCommits(folder, source.url, missing)
      : fetchCommits({ folder, signal }, source, missing));
    // A pack from a local repository is whole by construction; a server may have cut the history short.
    if (isLocal(source)) for (const commit of missing) markWhole(folder, commit);
    const [absent] = await lacking(missing);
    if (absent !== undefined) throw new Error(`The repository did not send all of the commit ${absent}.`);
    await tidyMirror(folder);
  }

  return {
    path: folder,
    withSignal: (next) => mirrorAt(folder, drafts, openAt, next, objects, oneFetchAtATime),
    async fetch(remote: () => Promise<Remote>, commits: string[]): Promise<void> {
      await ensureMirror(folder, drafts);
      if ((await lacking(commits)).length > 0) await oneFetchAtATime(download, remote, [...new Set(commits)]);
    },
    remoteTip: (remote, branch) => remoteTip({ folder, signal }, remote, branch),
    has: (commit) => isWhole(objects, commit),
    revision: async (commit) => ({ commit, tree: (await objects.treeOf(commit)).id }),
    readCommit: (commit) => readCommit(objects, commit),
    async isAncestor(ancestor: string, commit: string): Promise<boolean> {
      if (ancestor === commit) return true;
      const exit = await tryGit(["merge-base", "--is-ancestor", checkedId(ancestor), checkedId(commit)], { folder });
      if (exit.code <= 1) return exit.code === 0;
      if ((await isWhole(objects, commit)) && (await objects.find(ancestor)) === null) return false;
      throw gitFailure("merge-base", exit);
    },
    tree: (treeish) => openTree(objects, treeish),
    changes: (from, to) => changesBetween(objects, from, to),
    patch: (from, to, options) => patchBetween(objects, from, to, options),
    merge: (trees) => mergeTrees(objects, trees),
    edit: (tree, edits) => editTree(objects, tree, edits),
    commit: (commit) => writeCommit(objects, commit),
    bundle: (commit, without) => writeBundle(objects, commit, without),
    unbundle: (bundle) => readBundle(objects, bundle),
    push: (remote, commit, branch) => pushCommit({ folder, signal }, remote, commit, branch),
    submodule: (name) => openAt(join(folder, "modules", folderName(name))),
  };
}
