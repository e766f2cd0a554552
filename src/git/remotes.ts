// Fetches from and pushes to a remote: a server, or a repository on this machine.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { ForgeOutage } from "../util/errors.ts";
import { ExecError, type ExecResult } from "../util/exec.ts";
import { clip } from "../util/text.ts";
import { revisionLines } from "./bundles.ts";
import { checkedId, type GitContext, git, gitError, hardenedConfig, timeoutsMs, tryGit } from "./git.ts";
import type { PushResult, Remote } from "./mirror.ts";
import { completeCommits, markComplete } from "./mirror-directory.ts";

export async function fetchCommits(context: GitContext, remote: Remote, commits: string[]): Promise<void> {
  if (isLocal(remote)) return copyCommits(context, remote.url, commits);
  // No ref is written, so no lock is taken.
  const options = ["--quiet", "--keep", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  const result = await runTransfer(context, remote, ["fetch", ...options, "--no-auto-gc"], commits.map(checkedId));
  if (result.code !== 0) throw readError("fetch", result);
}

export async function remoteTip(context: GitContext, remote: Remote, branch: string): Promise<string | null> {
  const local = isLocal(remote) ? [`--upload-pack=${localProgram("upload-pack")}`] : [];
  const result = await runTransfer(context, remote, ["ls-remote", "--heads", ...local], [`refs/heads/${branch}`]);
  if (result.code !== 0) throw readError("ls-remote", result);
  // The pattern also matches longer names that end with it.
  const tips = result.stdout.toString().split("\n");
  return tips.map((line) => line.split("\t")).find(([, ref]) => ref === `refs/heads/${branch}`)?.[0] ?? null;
}

export async function pushCommit(
  context: GitContext,
  remote: Remote,
  commit: string,
  branch: string,
): Promise<PushResult> {
  const local = isLocal(remote) ? [`--receive-pack=${localProgram("receive-pack")}`] : [];
  const refspec = `${checkedId(commit)}:refs/heads/${branch}`;
  const result = await runTransfer(context, remote, ["push", "--porcelain", ...local], [refspec]);
  if (result.code === 0) return { result: "pushed" };

  const refStatus = /^!\t.*\t(.*)$/m.exec(result.stdout.toString())?.[1] ?? "";
  if (/^\[rejected\] \((fetch first|non-fast-forward)\)/.test(refStatus)) return { result: "moved" };
  const lines = [...result.stderr.split("\n"), refStatus].map((line) => line.replace(/^remote: ?/, "").trimEnd());
  const message = lines.filter((line) => !/^$|^hint:|^error: failed to push/.test(line)).join("\n");
  if (isPermanentRejection(refStatus, message)) return { result: "refused", message: clip(message, 4000) };
  throw gitError("push", { code: result.code, stderr: message });
}

const outagePattern =
  /(returned error:|HTTP) (5\d\d|429)|rate limit|could not resolve|failed to connect|empty reply|connection reset|timed out|too slow/i;

function readError(command: string, result: ExecResult): Error {
  const error = gitError(command, result);
  return outagePattern.test(result.stderr) ? new ForgeOutage(error.message) : error;
}

function isPermanentRejection(refStatus: string, message: string): boolean {
  if (!refStatus.startsWith("[remote rejected]")) {
    const isDenied = /returned error: 40[34]|HTTP 413|repository '.*' not found|invalid refspec/.test(message);
    return isDenied && !/rate limit/i.test(message);
  }
  // A branch named `divisi` blocks `divisi/run` permanently. Other ref errors are races.
  if (/exists; cannot create|directory file conflict|refname conflict/.test(message)) return true;
  return !/\((cannot lock|failed to (lock|update)|failure|unpacker|missing necessary|internal|timeout|timed out|reference already|incorrect old)/i.test(
    refStatus,
  );
}

export function isLocal(remote: Remote): boolean {
  return isAbsolute(remote.url);
}

export function authorizationHeader(token: string): string {
  return `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
}

/** Git gives the other side of a local transfer none of our settings, so they go on its command line. */
function localProgram(name: string): string {
  const config = {
    ...hardenedConfig,
    "receive.autogc": "false",
    "receive.denyCurrentBranch": "refuse",
    "safe.directory": "*",
  };
  return ["git", ...Object.entries(config).map(([key, value]) => `-c '${key}=${value}'`), name].join(" ");
}

async function runTransfer(
  context: GitContext,
  remote: Remote,
  command: string[],
  refs: string[],
): Promise<ExecResult> {
  const result = await tryGit([...command, "--", remote.url, ...refs], {
    ...context,
    timeoutMs: timeoutsMs.transfer,
    env: { GIT_ALLOW_PROTOCOL: isLocal(remote) ? "file" : "http:https" },
    config: isLocal(remote) ? {} : httpConfig(remote),
  }).catch((error: unknown) => {
    throw error instanceof ExecError && error.code === "ETIMEDOUT" ? new ForgeOutage(error.message) : error;
  });
  const { token } = remote;
  if (!token) return result;
  const mask = (text: string): string => text.replaceAll(authorizationHeader(token), "***").replaceAll(token, "***");
  return { ...result, stdout: Buffer.from(mask(result.stdout.toString())), stderr: mask(result.stderr) };
}

function httpConfig({ url, token, address }: Remote): Record<string, string> {
  const { hostname, port } = new URL(url);
  return {
    // After a redirect, git would send the token on to the new host.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "300",
    ...(token && { [`http.${url}.extraHeader`]: `Authorization: ${authorizationHeader(token)}` }),
    ...(address && { "http.curloptResolve": `${hostname}:${port || 443}:${address}` }),
  };
}

/**
 * Packs commits of a local repository straight into the mirror. Unlike a fetch, it is one process, reads none of that
 * repository's settings, and takes no lock when the history is shallow.
 */
async function copyCommits(context: GitContext, repository: string, commits: string[]): Promise<void> {
  const { gitDir } = context;
  const source = commonGitDir(repository);
  if (!existsSync(join(source, "objects"))) throw new Error(`${repository} is not a git repository.`);
  // A partial clone lacks the files of earlier commits, so its history is left behind.
  const shallow = [...shallowCommits(source), ...(isPartialClone(source) ? commits : [])];
  const known = new Set(shallowCommits(gitDir));
  const added = shallow.filter((commit) => !known.has(commit));
  if (added.length > 0) appendFileSync(join(gitDir, "shallow"), `${added.join("\n")}\n`);

  mkdirSync(join(gitDir, "objects/pack"), { recursive: true });
  await git(["pack-objects", "--revs", "--delta-base-offset", "--quiet", join(gitDir, "objects/pack/pack")], {
    ...context,
    timeoutMs: timeoutsMs.transfer,
    env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(source, "objects").replace(/["\\]/g, "\\$&")}"` },
    config: { "pack.useBitmaps": "false" },
    input: revisionLines(commits, completeCommits(gitDir)),
  });
  // Unlike a server's pack, this one cannot have been cut short.
  for (const commit of commits) markComplete(gitDir, commit);
}

function shallowCommits(gitDir: string): string[] {
  const file = join(gitDir, "shallow");
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
}

function isPartialClone(gitDir: string): boolean {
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
