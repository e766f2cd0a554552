import { commitText } from "./commits.ts";
import { gitFailure, tryGit } from "./git.ts";
import { checkedId, formatOf } from "./git-folder.ts";
import type { FileChange, Merge } from "./mirror.ts";
import { foldersAbove, splitNames } from "./names.ts";
import type { Objects } from "./objects.ts";
import { changesBetween, editTree } from "./trees.ts";

export async function mergeTrees(
  objects: Objects,
  trees: { start?: string; tip: string; result: string },
): Promise<Merge> {
  if (trees.start === undefined) return mergeCommits(objects, trees.tip, trees.result);
  const idOf = async (treeish: string): Promise<string> => (await objects.treeOf(treeish)).id;
  const [start, tip, result] = await Promise.all([idOf(trees.start), idOf(trees.tip), idOf(trees.result)]);
  if (start === tip) return { tree: result, conflicts: [], messages: "" };
  if (start === result || tip === result) return { tree: tip, conflicts: [], messages: "" };
  const [ourChanges, theirChanges] = await Promise.all([
    changesBetween(objects, start, tip),
    changesBetween(objects, start, result),
  ]);
  if (areApart(ourChanges, theirChanges)) {
    return { tree: await editTree(objects, tip, theirChanges), conflicts: [], messages: "" };
  }

  // Git 2.39 takes no explicit base, so throwaway commits leave it only one to find.
  const base = throwaway(objects, start, []);
  const [ours, theirs] = [throwaway(objects, tip, [base]), throwaway(objects, result, [base])];
  const merge = await mergeCommits(objects, ours, theirs);
  return { ...merge, messages: merge.messages.replaceAll(ours, "the branch").replaceAll(theirs, "the change") };
}

/** No path is changed by both, or is a file for one and a folder for the other. Git would then take each side's changes. */
function areApart(ours: FileChange[], theirs: FileChange[]): boolean {
  const files = new Set(ours.map(({ path }) => path));
  const folders = new Set(ours.flatMap(({ path }) => foldersAbove(path)));
  return theirs.every(({ path }) => !folders.has(path) && ![path, ...foldersAbove(path)].some((it) => files.has(it)));
}

function throwaway(objects: Objects, tree: string, parents: string[]): string {
  const text = commitText({ tree, parents, message: "", at: "2000-01-01T00:00:00Z", author: { name: "", email: "" } });
  return objects.write(formatOf(tree), "commit", Buffer.from(text));
}

async function mergeCommits({ folder }: Objects, ours: string, theirs: string): Promise<Merge> {
  const exit = await tryGit(["merge-tree", "--write-tree", "--name-only", "-z", checkedId(ours), checkedId(theirs)], {
    folder,
    // A new file stays where its author put it, even if the other side moved its neighbours.
    config: { "merge.directoryRenames": "false" },
  });
  const [tree, ...fields] = splitNames(exit.stdout);
  if (exit.code > 1 || tree === undefined) throw gitFailure("merge-tree", exit);
  if (exit.code === 0) return { tree, conflicts: [], messages: "" };

  // After the conflicted paths and an empty field come records of a count, that many paths, a kind and a message.
  const conflicts = fields.slice(0, fields.indexOf(""));
  let messages = "";
  for (let at = conflicts.length + 1; at < fields.length; ) {
    const kind = at + Number(fields[at]) + 1;
    if (fields[kind] !== "Auto-merging") messages += fields[kind + 1] ?? "";
    at = kind + 2;
  }
  if (conflicts.length === 0) throw gitFailure("merge-tree", { code: exit.code, stderr: messages });
  return { tree, conflicts, messages: messages.trimEnd() };
}
