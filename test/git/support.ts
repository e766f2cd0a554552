import type { Mirror, TreeEdit } from "../../src/git/mirror.ts";
import { createMirrors } from "../../src/git/mirrors.ts";
import { repositoryWith } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";

export const author = { name: "Divisi", email: "divisi@example.com" };
export const at = "2026-01-02T03:04:05.000Z";

export async function emptyMirror(home = scratch()) {
  const mirrors = createMirrors({ home });
  return { home, mirrors, mirror: await mirrors.open("acme/web") };
}

export async function mirrorOf(files: Record<string, string | Buffer>, format = "sha1") {
  const repository = repositoryWith(files, { format });
  const opened = await emptyMirror();
  await opened.mirror.fetch(repository.remote, [repository.head]);
  return { ...repository, ...opened };
}

/** Null removes a file. */
export async function commitOn(mirror: Mirror, parent: string, files: Record<string, string | Buffer | null>) {
  const edits = Object.entries(files).map(
    ([path, content]): TreeEdit => (content === null ? { path, entry: null } : { path, content }),
  );
  return mirror.commit({ tree: await mirror.edit(parent, edits), parents: [parent], message: "change", at, author });
}

export async function filesOf(mirror: Mirror, treeish: string) {
  const tree = mirror.tree(treeish);
  const files = (await tree.paths()).map(async (path) => [path, (await tree.read(path))?.toString("latin1")]);
  return Object.fromEntries(await Promise.all(files));
}
