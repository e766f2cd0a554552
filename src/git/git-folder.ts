import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { defaultAuthor } from "./mirror.ts";

export type ObjectFormat = "sha1" | "sha256";

/** What `git init` would make, without its process and its sample files. `core` is lines of that section onwards. */
export function writeGitFolder(folder: string, format: ObjectFormat, core: string): void {
  mkdirSync(join(folder, "objects/info"), { recursive: true });
  mkdirSync(join(folder, "refs/heads"), { recursive: true });
  writeFileSync(join(folder, "config"), configOf(format, core));
  writeFileSync(join(folder, "HEAD"), `ref: refs/heads/${workBranch}\n`);
}

export const workBranch = "work";

/** Lets an agent or a test commit. */
export const userConfig: string = `[user]\nname = ${defaultAuthor.name}\nemail = ${defaultAuthor.email}`;

export function configOf(format: ObjectFormat, core: string): string {
  const version =
    format === "sha1"
      ? "[core]\nrepositoryformatversion = 0"
      : "[extensions]\nobjectformat = sha256\n[core]\nrepositoryformatversion = 1";
  return `${version}\n${core}\n`;
}

export function formatOf(id: string): ObjectFormat {
  return id.length === 64 ? "sha256" : "sha1";
}

/** Ids reach command lines and file names, so nothing else may pass for one. */
export function checkedId(id: string): string {
  if (/^[0-9a-f]{40}(?:[0-9a-f]{24})?$/.test(id)) return id;
  throw new Error(`${JSON.stringify(id)} is not the id of a git object.`);
}

/** Where a local repository keeps its objects, be it bare, a linked worktree or a submodule. */
export function commonFolderOf(repository: string): string {
  const dotGit = join(repository, ".git");
  const found = statSync(dotGit, { throwIfNoEntry: false });
  if (!found) return repository;
  const own = found.isFile() ? resolve(repository, lineOf(dotGit).replace(/^gitdir: /, "")) : dotGit;
  return existsSync(join(own, "commondir")) ? resolve(own, lineOf(join(own, "commondir"))) : own;
}

function lineOf(file: string): string {
  return readFileSync(file, "utf8").replace(/\r?\n$/, "");
}

/** Writes a file of a git directory all at once, with no lock that a crash could leave behind. */
export function writeAtomically(folder: string, path: string, content: string | Uint8Array): void {
  const draft = join(folder, "objects", `tmp_${randomUUID()}`);
  writeFileSync(draft, content);
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  renameSync(draft, join(folder, path));
}
