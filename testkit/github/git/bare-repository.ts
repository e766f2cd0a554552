import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { isObjectId } from "../../../src/git/git.ts";
import { BoundedMap } from "../../../src/util/bounded-map.ts";
import { type ExecResult, exec } from "../../../src/util/exec.ts";

const gitTimeoutMs = 10 * 60_000;
const maxAnswers = 1000;

/** A real bare repository, and the queries that the stand-in runs on it. */
export class BareRepository {
  /** Whatever moves a branch runs in here, one at a time. */
  readonly exclusive: LimitFunction = pLimit(1);
  private readonly answers = new BoundedMap<ExecResult>(maxAnswers);

  constructor(
    readonly folder: string,
    readonly env: Record<string, string>,
  ) {}

  /** The same repository, also seeing the objects of a push that is not yet accepted. */
  withIncoming(objectsFolder: string): BareRepository {
    return new BareRepository(this.folder, {
      ...this.env,
      GIT_OBJECT_DIRECTORY: objectsFolder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: join(this.folder, "objects"),
    });
  }

  async run(args: string[], options: RunOptions = {}): Promise<string> {
    const { stdout, stderr, code } = await this.exec(args, options);
    if (code !== 0) throw new Error(`git ${args.join(" ")} failed: ${stderr}`);
    return stdout.toString().trimEnd();
  }

  /** The output, or undefined when git fails. */
  async tryRun(args: string[], options: RunOptions = {}): Promise<Buffer | undefined> {
    const { stdout, code } = await this.exec(args, options);
    return code === 0 ? stdout : undefined;
  }

  async commit(revision: string): Promise<Commit | undefined> {
    const args = ["log", "-1", "-z", commitFormat, "--end-of-options", `${revision}^{commit}`, "--"];
    return parseCommits((await this.tryRun(args, { about: [revision] }))?.toString() ?? "")[0];
  }

  /** Oldest first. */
  async log(...revisions: string[]): Promise<Commit[]> {
    const args = ["log", "--reverse", "--topo-order", "-z", commitFormat, ...revisions, "--"];
    return parseCommits(await this.run(args, { about: revisions.flatMap((range) => range.split("..")) }));
  }

  file(revision: string, path: string): Promise<Buffer | undefined> {
    return this.tryRun(["cat-file", "blob", `${revision}:${path}`], { about: [revision] });
  }

  async entries(tree: string, recursive: boolean): Promise<TreeEntry[] | undefined> {
    const output = await this.tryRun(["ls-tree", "-z", "--long", ...(recursive ? ["-r", "-t"] : []), tree]);
    if (!output) return undefined;
    return [...output.toString().matchAll(/(\d+) (\w+) (\w+) +(\S+)\t([^\0]+)\0/g)].map(
      ([, mode = "", type = "", sha = "", size, path = ""]) => ({ mode, type, sha, size: Number(size) || 0, path }),
    );
  }

  async changes(from: string, to: string): Promise<Change[]> {
    const args = ["diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", from, to];
    const output = await this.run(args, { about: [from, to] });
    const counts = [...output.matchAll(/(?<=\0)([\d-]+)\t([\d-]+)\t[^\0]+\0/g)];
    return [...output.matchAll(/:\d+ \d+ (\w+) (\w+) (\w)\0([^\0]+)\0/g)].map(
      ([, before = "", after = "", letter, path = ""], index) => ({
        path,
        status: letter === "A" ? "added" : letter === "D" ? "removed" : "modified",
        sha: letter === "D" ? before : after,
        additions: Number(counts[index]?.[1]) || 0,
        deletions: Number(counts[index]?.[2]) || 0,
      }),
    );
  }

  async mergeBase(one: string, other: string): Promise<string | undefined> {
    return (await this.tryRun(["merge-base", one, other], { about: [one, other] }))?.toString().trim();
  }

  /** Undefined when the two conflict. */
  async mergedTree(one: string, other: string): Promise<string | undefined> {
    return (await this.tryRun(["merge-tree", "--write-tree", one, other], { about: [one, other] }))?.toString().trim();
  }

  private async exec(args: string[], { input, env, about }: RunOptions): Promise<ExecResult> {
    const key = args.join("\0");
    const options = { env: { ...this.env, GIT_DIR: this.folder, ...env }, input, timeoutMs: gitTimeoutMs };
    const result = this.answers.get(key) ?? (await exec("git", args, options));
    if (result.code === 0 && about?.every(isObjectId)) this.answers.set(key, result);
    return result;
  }
}

export const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

interface RunOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  /** The revisions that decide the answer. If all are ids it cannot change, and is remembered. */
  about?: string[];
}

export interface Identity {
  name: string;
  email: string;
  date: string;
}

export interface Commit {
  sha: string;
  tree: string;
  parents: string[];
  author: Identity;
  committer: Identity;
  message: string;
}

interface TreeEntry {
  mode: string;
  type: string;
  sha: string;
  size: number;
  path: string;
}

export interface Change {
  path: string;
  status: "added" | "removed" | "modified";
  sha: string;
  additions: number;
  deletions: number;
}

const commitFormat = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B";

function parseCommits(output: string): Commit[] {
  const identity = ([name = "", email = "", date = ""]: string[]): Identity => ({ name, email, date });
  return output
    .split("\0")
    .filter(Boolean)
    .map((record) => {
      const [sha = "", tree = "", parents = "", ...rest] = record.split("\n");
      return {
        sha,
        tree,
        parents: parents.split(" ").filter(Boolean),
        author: identity(rest),
        committer: identity(rest.slice(3)),
        message: rest.slice(6).join("\n").trimEnd(),
      };
    });
}

/** The whole environment of the stand-in's git, which reads none of the user's settings. */
export function gitEnvironment(folder: string): Record<string, string> {
  return { PATH: process.env.PATH ?? "", GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: join(folder, "gitconfig") };
}

export async function prepareGit(folder: string): Promise<void> {
  await mkdir(join(folder, "hooks"));
  await writeFile(join(folder, "hooks", "pre-receive"), preReceiveHook, { mode: 0o755 });
  await writeFile(signersFile(folder), "");
  await writeFile(
    join(folder, "gitconfig"),
    `[core]
      hooksPath = ${JSON.stringify(join(folder, "hooks"))}
      fsync = none
    [receive]
      autogc = false
      fsckObjects = true
      hideRefs = refs/pull
    [uploadpack]
      allowAnySHA1InWant = true
      allowFilter = true
    [gpg "ssh"]
      allowedSignersFile = ${JSON.stringify(signersFile(folder))}
    `,
  );
}

export function signersFile(folder: string): string {
  return join(folder, "allowed-signers");
}

// The hook asks the stand-in over descriptor 3, and an empty line lets the push in.
const preReceiveHook = `#!/bin/sh
{ echo "$GIT_QUARANTINE_PATH"; cat; echo end; } >&3
read -r refusal <&3
[ -z "$refusal" ] && exit 0
printf '%b\\n' "$refusal" >&2
exit 1
`;
