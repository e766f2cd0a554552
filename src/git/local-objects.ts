// Packs objects of a repository on this machine straight into the mirror. Unlike a fetch, that is one process, reads
// none of the repository's settings, and takes no lock when the history is shallow.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserError } from "../util/errors.ts";
import type { ExecResult } from "../util/exec.ts";
import { revisionLines } from "./bundles.ts";
import { type GitContext, gitError, timeoutsMs, tryGit } from "./git.ts";
import type { Tag } from "./mirror.ts";
import { completeCommits, isMarkedComplete, markComplete, writeAtomically } from "./mirror-directory.ts";

export async function copyCommits(context: GitContext, repository: string, commits: string[]): Promise<void> {
  const { gitDir } = context;
  const source = commonGitDir(repository);
  if (!existsSync(join(source, "objects"))) throw new Error(`${repository} is not a git repository.`);
  addShallowCommits(gitDir, shallowCommits(source));

  const input = revisionLines(commits, completeCommits(gitDir));
  let result = await pack(context, source, input);
  if (result.code !== 0 && mayLackObjects(source)) {
    // It lacks files of earlier commits, so its history is left behind.
    addShallowCommits(gitDir, commits);
    result = await pack(context, source, input);
  }
  if (result.code !== 0 && mayLackObjects(source)) {
    throw new UserError(
      {
        cause: `${repository} is a partial clone that lacks some files of the commit.`,
        remedy: "Download them, as `git sparse-checkout disable` does, and try again.",
      },
      { cause: gitError("pack-objects", result) },
    );
  }
  if (result.code !== 0) throw gitError("pack-objects", result);
  // Unlike a server's pack, this one cannot have been cut short.
  for (const commit of commits) markComplete(gitDir, commit);
}

/** Gives the tags that the mirror then holds whole. `known` has the objects of those that it held before. */
export async function copyTags(
  context: GitContext,
  repository: string,
  tags: Tag[],
  known: Set<string>,
): Promise<Tag[]> {
  const { gitDir } = context;
  const source = commonGitDir(repository);
  addShallowCommits(gitDir, shallowCommits(source));
  await deepen(context, source);

  async function copy(wanted: Tag[]): Promise<Tag[]> {
    const missing = wanted.map(({ object }) => object).filter((object) => !known.has(object));
    if (missing.length === 0) return wanted;
    const result = await pack(context, source, revisionLines(missing, [...completeCommits(gitDir), ...known]));
    if (result.code !== 0) throw gitError("pack-objects", result);
    return wanted;
  }

  return copy(tags).catch((error: unknown) => {
    if (!mayLackObjects(source)) throw error;
    return copy(tags.filter(({ object, target }) => known.has(object) || isMarkedComplete(gitDir, target ?? object)));
  });
}

/** Copies the history that the repository has gained since its commits were copied, as by `git fetch --unshallow`. */
async function deepen(context: GitContext, source: string): Promise<void> {
  const ends = shallowCommits(source);
  const passed = shallowCommits(context.gitDir).filter((commit) => !ends.includes(commit));
  if (passed.length === 0) return;
  const result = await pack(context, source, revisionLines(passed, []), { GIT_SHALLOW_FILE: join(source, "shallow") });
  // The repository may still lack that history, and then the mirror's history still ends there.
  if (result.code !== 0) return;
  if (ends.length > 0) writeAtomically(context.gitDir, "shallow", `${ends.join("\n")}\n`);
  else rmSync(join(context.gitDir, "shallow"), { force: true });
}

function pack(context: GitContext, source: string, input: string, env?: Record<string, string>): Promise<ExecResult> {
  const packs = join(context.gitDir, "objects/pack");
  mkdirSync(packs, { recursive: true });
  return tryGit(["pack-objects", "--revs", "--delta-base-offset", "--non-empty", "--quiet", join(packs, "pack")], {
    ...context,
    timeoutMs: timeoutsMs.transfer,
    env: { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(source, "objects").replace(/["\\]/g, "\\$&")}"` },
    config: { "pack.useBitmaps": "false" },
    input,
  });
}

function addShallowCommits(gitDir: string, commits: string[]): void {
  const known = new Set(shallowCommits(gitDir));
  const added = commits.filter((commit) => !known.has(commit));
  if (added.length > 0) appendFileSync(join(gitDir, "shallow"), `${added.join("\n")}\n`);
}

function shallowCommits(gitDir: string): string[] {
  const file = join(gitDir, "shallow");
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
}

/** True of a partial clone, but also of one that has since got everything, and of a copy of that. */
function mayLackObjects(gitDir: string): boolean {
  const packs = join(gitDir, "objects/pack");
  return existsSync(packs) && readdirSync(packs).some((name) => name.endsWith(".promisor"));
}

/** Where a local repository keeps its objects, be it bare, a linked worktree or a submodule. */
export function commonGitDir(repository: string): string {
  const dotGit = join(repository, ".git");
  const found = statSync(dotGit, { throwIfNoEntry: false });
  if (!found) return repository;
  const own = found.isFile() ? resolve(repository, readLine(dotGit).replace(/^gitdir: /, "")) : dotGit;
  return existsSync(join(own, "commondir")) ? resolve(own, readLine(join(own, "commondir"))) : own;
}

function readLine(file: string): string {
  return readFileSync(file, "utf8").replace(/\r?\n$/, "");
}
