import { spawn } from "node:child_process";
import type { Revision } from "../orchestrator/core/model/values.ts";
import { UserError } from "../util/errors.ts";
import { exitOf, type GitExit, gitFailure } from "./git.ts";
import type { Author } from "./mirror.ts";
import { defaultAuthor } from "./mirror.ts";

export interface LocalRepository {
  root: string;
  head: Revision;
  /** Null on a detached HEAD. */
  branch: string | null;
  /** Whether it has changes or new files that are not committed. */
  dirty: boolean;
  author: Author;
}

/** The repository that holds this folder. Nothing in it is written, not even its index. */
export async function localRepository(folder: string): Promise<LocalRepository> {
  const [where, status, identity] = await Promise.all([
    usersGit(folder, ["rev-parse", "HEAD^{commit}", "HEAD^{tree}", "--show-toplevel"]),
    usersGit(folder, ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"]),
    usersGit(folder, ["config", "-z", "--get-regexp", "^user\\.(name|email)$"]),
  ]);
  const records = status.stdout.toString().split("\0").slice(0, -1);
  if (records.includes("# branch.oid (initial)")) {
    throw new UserError({ cause: "This repository has no commit to start from.", remedy: "Make a first commit." });
  }
  if (where.code !== 0) throw unusable(folder, where.stderr);
  if (status.code !== 0) throw gitFailure("status", status);

  const [commit = "", tree = "", ...root] = where.stdout.toString().slice(0, -1).split("\n");
  const branch = records.find((record) => record.startsWith("# branch.head "))?.slice("# branch.head ".length);
  const settings = identity.stdout.toString().split("\0");
  const user: Record<string, string> = Object.fromEntries(settings.map((setting) => setting.split("\n")));
  return {
    root: root.join("\n"),
    head: { commit, tree },
    branch: branch === undefined || branch === "(detached)" ? null : branch,
    dirty: records.some((record) => !record.startsWith("# ")),
    author: {
      name: process.env.GIT_AUTHOR_NAME || user["user.name"] || defaultAuthor.name,
      email: process.env.GIT_AUTHOR_EMAIL || user["user.email"] || defaultAuthor.email,
    },
  };
}

/** The files of the working tree that git does not ignore, whether or not they are committed. */
export async function workingFiles(folder: string): Promise<{ root: string; paths: string[] }> {
  const where = await usersGit(folder, ["rev-parse", "--show-toplevel"]);
  if (where.code !== 0) throw unusable(folder, where.stderr);
  const root = where.stdout.toString().slice(0, -1);
  const files = await usersGit(root, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  if (files.code !== 0) throw gitFailure("ls-files", files);
  return { root, paths: files.stdout.toString().split("\0").slice(0, -1) };
}

function unusable(folder: string, stderr: string): UserError {
  if (/not a git repository|must be run in a work tree|cannot change to/.test(stderr)) {
    return new UserError({
      cause: `${folder} is not in the checkout of a git repository.`,
      remedy: "Run Divisi in one, or make one with `git init` and a first commit.",
    });
  }
  return new UserError({
    cause: `Git cannot use the repository at ${folder}: ${stderr.trim()}`,
    remedy: "Put that right, so that `git status` works there.",
  });
}

/** The user's own settings decide who they are, which repositories they trust and what counts as a change. */
export function usersGit(folder: string, args: string[]): Promise<GitExit> {
  const kept = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG|CEILING)/.test(name));
  const env = { ...Object.fromEntries(kept), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_NO_REPLACE_OBJECTS: "1" };
  return exitOf(spawn("git", ["-C", folder, "-c", "core.fsmonitor=false", ...args], { env }));
}
