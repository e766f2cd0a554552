import { UserError } from "../util/errors.ts";
import { exec } from "../util/exec.ts";
import { checkedId, type GitContext, git, gitError, objectFormat, timeoutsMs, tryGit } from "./git.ts";
import type { NewCommit } from "./mirror.ts";
import { isMarkedComplete, markComplete } from "./mirror-directory.ts";
import { findObject, readObject, treeId, writeCommits } from "./objects.ts";

export async function createCommit(context: GitContext, commit: NewCommit): Promise<string> {
  const tree = await treeId(context, commit.tree);
  const parents = [...new Set(commit.parents)];
  for (const parent of parents) {
    if (!(await hasCommit(context, parent))) throw new Error(`The mirror lacks the commit ${parent}.`);
  }
  const message = commit.message.replaceAll("\0", "").replace(/\n?$/, "\n");
  const [unsigned = ""] = await writeCommits(context, [{ tree, parents, message, identity: formatIdentity(commit) }]);
  const { sshKey } = commit.author;
  const id = sshKey === undefined ? unsigned : await signCommit(context, unsigned, sshKey);
  markComplete(context.gitDir, id);
  return id;
}

export async function readCommit(context: GitContext, id: string): Promise<Omit<NewCommit, "at" | "author">> {
  const [headers = "", ...message] = (await readObject(context, id)).toString().split("\n\n");
  const parents = headers.match(/(?<=^parent )\w+$/gm) ?? [];
  return { tree: await treeId(context, id), parents: [...parents], message: message.join("\n\n") };
}

/** Whether the mirror has a commit with all its history and files. An interrupted transfer may leave only a part. */
export async function hasCommit(context: GitContext, commit: string): Promise<boolean> {
  if ((await findObject(context, commit))?.type !== "commit") return false;
  if (isMarkedComplete(context.gitDir, commit)) return true;
  const { code } = await tryGit(["rev-list", "--objects", "--quiet", commit, "--not", "--all", "--"], {
    ...context,
    timeoutMs: timeoutsMs.transfer,
  });
  if (code === 0) markComplete(context.gitDir, commit);
  return code === 0;
}

export async function isAncestor(context: GitContext, ancestor: string, commit: string): Promise<boolean> {
  if (ancestor === commit) return true;
  const result = await tryGit(["merge-base", "--is-ancestor", checkedId(ancestor), checkedId(commit)], context);
  if (result.code <= 1) return result.code === 0;
  // The mirror has all of the commit's history, so what it lacks is no ancestor.
  if ((await hasCommit(context, commit)) && (await findObject(context, ancestor)) === null) return false;
  throw gitError("merge-base", result);
}

export async function mergeBase(context: GitContext, one: string, other: string): Promise<string | null> {
  const result = await tryGit(["merge-base", checkedId(one), checkedId(other)], context);
  if (result.code > 1) throw gitError("merge-base", result);
  return result.stdout.toString().trim() || null;
}

export async function recentSubjects(context: GitContext, commit: string, count: number): Promise<string[]> {
  const filters = ["--no-merges", "--invert-grep", "--grep=^Divisi-Run: "];
  const log = await git(["log", ...filters, `--max-count=${count}`, "--format=%s", checkedId(commit), "--"], context);
  return log.toString().split("\n").filter(Boolean);
}

function formatIdentity({ author, at }: NewCommit): string {
  const seconds = Math.floor(Date.parse(at) / 1000);
  if (!(seconds >= 0)) throw new Error(`${JSON.stringify(at)} is not a time that a commit can have.`);
  const clean = (text: string): string => text.replace(/[<>\p{Cc}]/gu, "").trim();
  return `${clean(author.name) || "Divisi"} <${clean(author.email)}> ${seconds} +0000`;
}

const signingTimeoutMs = 5 * 60_000;

/** Gives the id of a signed copy. Git 2.39's fast-import takes no signature, so the header is added here. */
async function signCommit(context: GitContext, unsigned: string, sshKey: string): Promise<string> {
  const text = (await readObject(context, unsigned)).toString();
  const signed = await exec("ssh-keygen", ["-Y", "sign", "-n", "git", "-f", sshKey], {
    env: { PATH: process.env.PATH, SSH_AUTH_SOCK: process.env.SSH_AUTH_SOCK },
    input: text,
    signal: context.signal,
    timeoutMs: signingTimeoutMs,
    // With no terminal, it cannot wait for a passphrase.
    detached: true,
  }).catch(() => context.signal?.throwIfAborted());
  if (signed?.code !== 0) {
    throw new UserError({
      cause: `The commit could not be signed: ${signed?.stderr.trim() ?? "ssh-keygen did not run."}`,
      remedy: "Install OpenSSH, and set `signing.sshKey` to a private key that has no passphrase.",
    });
  }
  const header = objectFormat(unsigned) === "sha1" ? "gpgsig" : "gpgsig-sha256";
  const signature = signed.stdout.toString().trimEnd().replaceAll("\n", "\n ");
  const input = text.replace("\n\n", () => `\n${header} ${signature}\n\n`);
  return (await git(["hash-object", "-w", "-t", "commit", "--stdin"], { ...context, input })).toString().trim();
}
