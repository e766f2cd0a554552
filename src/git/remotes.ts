import { isAbsolute } from "node:path";
import { Outage } from "../util/errors.ts";
import { clip } from "../util/text.ts";
import { type GitExit, type GitOptions, gitFailure, inertConfig, tryGit } from "./git.ts";
import { checkedId } from "./git-folder.ts";
import type { PushResult, Remote } from "./mirror.ts";

export async function fetchCommits(repo: GitOptions, remote: Remote, commits: string[]): Promise<void> {
  // No ref is written, so no lock is taken.
  const options = ["--quiet", "--keep", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  const exit = await talkTo(repo, remote, ["fetch", ...options, "--no-auto-gc"], commits.map(checkedId));
  if (exit.code !== 0) throw readFailure("fetch", exit);
}

export async function remoteTip(repo: GitOptions, remote: Remote, branch: string): Promise<string | null> {
  const local = isLocal(remote) ? [`--upload-pack=${localProgram("upload-pack")}`] : [];
  const exit = await talkTo(repo, remote, ["ls-remote", "--heads", ...local], [`refs/heads/${branch}`]);
  if (exit.code !== 0) throw readFailure("ls-remote", exit);
  // The pattern also matches longer names that end with it.
  const tips = exit.stdout.toString().split("\n");
  return tips.map((line) => line.split("\t")).find(([, ref]) => ref === `refs/heads/${branch}`)?.[0] ?? null;
}

export async function pushCommit(
  repo: GitOptions,
  remote: Remote,
  commit: string,
  branch: string,
): Promise<PushResult> {
  const local = isLocal(remote) ? [`--receive-pack=${localProgram("receive-pack")}`] : [];
  const refspec = `${checkedId(commit)}:refs/heads/${branch}`;
  const exit = await talkTo(repo, remote, ["push", "--porcelain", ...local], [refspec]);
  if (exit.code === 0) return { result: "pushed" };

  const verdict = /^!\t.*\t(.*)$/m.exec(exit.stdout.toString())?.[1] ?? "";
  if (/^\[rejected\] \((fetch first|non-fast-forward)\)/.test(verdict)) return { result: "moved" };
  const lines = [...exit.stderr.split("\n"), verdict].map((line) => line.replace(/^remote: ?/, "").trimEnd());
  const message = lines.filter((line) => !/^$|^hint:|^error: failed to push/.test(line)).join("\n");
  if (isRefusal(verdict, message)) return { result: "refused", message: clip(message, 4000) };
  throw gitFailure("push", { code: exit.code, stderr: message });
}

const outageSigns =
  /(returned error:|HTTP) (5\d\d|429)|rate limit|could not resolve|failed to connect|empty reply|connection reset|timed out|too slow/i;

function readFailure(command: string, exit: GitExit): Error {
  const failure = gitFailure(command, exit);
  return outageSigns.test(exit.stderr) ? new Outage(failure.message) : failure;
}

function isRefusal(verdict: string, message: string): boolean {
  if (!verdict.startsWith("[remote rejected]")) {
    const isDenied = /returned error: 40[34]|HTTP 413|repository '.*' not found|invalid refspec/.test(message);
    return isDenied && !/rate limit/i.test(message);
  }
  // A branch named like a folder of ours is in the way for good, while other trouble with a ref is a race.
  if (/exists; cannot create|directory file conflict|refname conflict/.test(message)) return true;
  return !/\((cannot lock|failed to (lock|update)|failure|unpacker|missing necessary|internal|timeout|timed out|reference already|incorrect old)/i.test(
    verdict,
  );
}

export function isLocal(remote: Remote): boolean {
  return isAbsolute(remote.url);
}

export function authorizationOf(token: string): string {
  return `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
}

/** Git gives the far end of a local transfer none of our settings, so they go on its command line. */
function localProgram(name: string): string {
  const config = {
    ...inertConfig,
    "receive.autogc": "false",
    "receive.denyCurrentBranch": "refuse",
    "safe.directory": "*",
  };
  return ["git", ...Object.entries(config).map(([key, value]) => `-c '${key}=${value}'`), name].join(" ");
}

async function talkTo(repo: GitOptions, remote: Remote, command: string[], refs: string[]): Promise<GitExit> {
  const exit = await tryGit([...command, "--", remote.url, ...refs], {
    ...repo,
    env: { GIT_ALLOW_PROTOCOL: isLocal(remote) ? "file" : "http:https" },
    config: isLocal(remote) ? {} : httpConfig(remote),
  });
  const { token } = remote;
  if (!token) return exit;
  const hide = (text: string): string => text.replaceAll(authorizationOf(token), "***").replaceAll(token, "***");
  return { code: exit.code, stdout: Buffer.from(hide(exit.stdout.toString())), stderr: hide(exit.stderr) };
}

function httpConfig({ url, token, address }: Remote): Record<string, string> {
  const { hostname, port } = new URL(url);
  return {
    // After a redirect, git would send the token on to the new host.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "300",
    ...(token && { [`http.${url}.extraHeader`]: `Authorization: ${authorizationOf(token)}` }),
    ...(address && { "http.curloptResolve": `${hostname}:${port || 443}:${address}` }),
  };
}
