// A checkout's own `.git`, which borrows the mirror's objects and has what a clone has. The runner never reads it.
import { appendFileSync, constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gitInit, objectFormat } from "../git/git.ts";
import { type Origin, userConfig } from "../git/mirror.ts";
import { encodeName, isRefName } from "../git/names.ts";
import { type Checkout, objectsPath } from "./checkout.ts";
import type { WorktreeSource } from "./worktree.ts";

const workBranch = "work";

interface Refs extends Pick<WorktreeSource, "base"> {
  commit: string;
  origin: Origin | null;
}

export async function createPrivateGit({ mirror, root, index }: Checkout, refs: Refs): Promise<void> {
  const { commit, origin } = refs;
  const gitDir = join(root, ".git");
  await gitInit({ gitDir, signal: mirror.signal }, objectFormat(commit), [`--initial-branch=${workBranch}`]);
  const config = `${userConfig}\n[gc]\nauto = 0\n[maintenance]\nauto = false\n${origin ? remoteConfig(origin.url) : ""}`;
  appendFileSync(join(gitDir, "config"), config);
  writeRefs(gitDir, refs);
  writeFileSync(join(gitDir, "objects/info/alternates"), `${objectsPath(mirror)}\n`);
  // Without the flag the new file is truncated first, which makes ext4 write it to disk at once.
  const copy = (source: string, name: string): void =>
    copyFileSync(source, join(gitDir, name), constants.COPYFILE_EXCL);
  copy(index, "index");
  if (existsSync(join(mirror.path, "shallow"))) copy(join(mirror.path, "shallow"), "shallow");
}

/** A push to `origin`, or to its address, goes to a transport that is not allowed. A local path needs no credential. */
function remoteConfig(url: string): string {
  const quoted = `"${url.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return `[remote "origin"]
url = ${quoted}
pushurl = read-only::origin
fetch = +refs/heads/*:refs/remotes/origin/*
[url "read-only::origin"]
pushInsteadOf = ${quoted}
[protocol "read-only"]
allow = never
`;
}

/** Packed refs take one write however many they are, and their names never reach the file system. */
function writeRefs(gitDir: string, { commit, base, origin }: Refs): void {
  const branch = base?.branch && isRefName(base.branch) && !/^HEAD(\/|$)/.test(base.branch) ? base.branch : null;
  // Git would take a tag of one of these names in place of the base.
  const reserved = ["origin", "origin/HEAD", `origin/${branch ?? "HEAD"}`];
  const lines = (origin?.tags ?? [])
    .filter(({ name }) => !reserved.includes(name))
    .map(({ name, object, target }) => `${object} refs/tags/${name}\n${target ? `^${target}\n` : ""}`);
  if (base && branch) {
    lines.push(`${base.commit} refs/remotes/origin/${branch}\n`);
    if (branch.split("/")[0] !== workBranch) lines.push(`${base.commit} refs/heads/${branch}\n`);
  }
  writeFileSync(join(gitDir, "packed-refs"), encodeName(`# pack-refs with: peeled fully-peeled \n${lines.join("")}`));
  writeFileSync(join(gitDir, "refs/heads", workBranch), `${commit}\n`);
  if (!base) return;
  mkdirSync(join(gitDir, "refs/remotes/origin"), { recursive: true });
  const head = branch ? `ref: refs/remotes/origin/${branch}` : base.commit;
  writeFileSync(join(gitDir, "refs/remotes/origin/HEAD"), encodeName(`${head}\n`));
}
