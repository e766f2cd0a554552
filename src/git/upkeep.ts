import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { tryGit } from "./git.ts";
import { configOf, type ObjectFormat, writeAtomically, writeGitFolder } from "./git-folder.ts";
import { wholeRefs } from "./whole-commits.ts";

const bare = "bare = true";
const mostPacks = 32;
const mostRefs = 256;
const dayMs = 24 * 60 * 60 * 1000;

/** Makes the mirror if it is missing. It appears all at once, however many processes try. */
export async function ensureMirror(folder: string, drafts: string, format: ObjectFormat = "sha1"): Promise<void> {
  if (isGitFolder(folder)) return;
  const draft = join(drafts, `mirror-${randomUUID()}`);
  writeGitFolder(draft, format, bare);
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  if (moved(draft, folder)) return;
  if (!isGitFolder(folder)) await discardMirror(folder, drafts);
  if (!moved(draft, folder)) await rm(draft, { recursive: true });
}

/** A mirror is made before its first commit shows which hash the repository uses. */
export async function ensureFormat(folder: string, drafts: string, format: ObjectFormat): Promise<void> {
  await ensureMirror(folder, drafts, format);
  const isEmpty = namesIn(join(folder, "objects/pack")).length === 0;
  if (readFileSync(join(folder, "config"), "utf8") === configOf(format, bare)) return;
  if (isEmpty) return writeAtomically(folder, "config", configOf(format, bare));
  await discardMirror(folder, drafts);
  await ensureMirror(folder, drafts, format);
}

/** Joins small packs and drops what crashes left. It never removes an object, so it is safe beside any other work. */
export async function tidyMirror(folder: string): Promise<void> {
  const refs = byAge(join(folder, wholeRefs));
  const drafts = ["objects", "objects/pack"].flatMap((path) => byAge(join(folder, path), /^\.?tmp|\.keep$/));
  const stale = [...refs.slice(mostRefs), ...drafts.filter(({ ageMs }) => ageMs > dayMs)];
  for (const { path } of stale) rmSync(path, { recursive: true, force: true });
  if (namesIn(join(folder, "objects/pack")).filter((name) => name.endsWith(".pack")).length <= mostPacks) return;
  await tryGit(["repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index"], { folder });
}

export async function repairMirror(folder: string, drafts: string): Promise<void> {
  if (!existsSync(folder)) return;
  const { code, stdout, stderr } = await tryGit(["fsck", "--no-dangling", "--no-progress"], { folder });
  // Old histories hold malformed commits, which a new mirror would hold too.
  const isDamage = (line: string): boolean => !/^$|^(error|warning) in |^notice:/.test(line);
  if (code !== 0 && `${stdout}\n${stderr}`.split("\n").some(isDamage)) return discardMirror(folder, drafts);
  for (const name of namesIn(join(folder, "modules"))) await repairMirror(join(folder, "modules", name), drafts);
}

async function discardMirror(folder: string, drafts: string): Promise<void> {
  const discarded = join(drafts, `mirror-${randomUUID()}`);
  mkdirSync(drafts, { recursive: true });
  if (moved(folder, discarded)) await rm(discarded, { recursive: true, force: true, maxRetries: 3 });
}

function isGitFolder(folder: string): boolean {
  return ["HEAD", "config", "objects", "refs"].every((name) => existsSync(join(folder, name)));
}

/** False when another process got there first. */
function moved(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (/^(ENOTEMPTY|EEXIST|ENOENT|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** Newest first. */
function byAge(folder: string, pattern: RegExp = /./): { path: string; ageMs: number }[] {
  const now = Date.now();
  return namesIn(folder)
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name))
    .map((path) => ({ path, ageMs: now - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? now) }))
    .sort((a, b) => a.ageMs - b.ageMs);
}
