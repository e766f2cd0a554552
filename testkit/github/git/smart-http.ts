import { spawn } from "node:child_process";
import { basename, dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../../src/util/errors.ts";
import { branchMoved } from "../actions/branches.ts";
import { authoriseGit } from "../http/access.ts";
import type { Call, Reply, Route } from "../http/route.ts";
import type { Repository } from "../model/repository.ts";
import type { Permissions } from "../model/site.ts";
import type { BranchUpdate } from "./history.ts";
import { refusalOf } from "./rules.ts";

/** Fetching and pushing, through `git http-backend`. */
export const gitRoutes: Route[] = [
  { name: "git refs", pattern: "GET /{owner}/{repo}.git/info/refs", handle: serveGit },
  { name: "git fetch", pattern: "POST /{owner}/{repo}.git/git-upload-pack", handle: serveGit },
  { name: "git push", pattern: "POST /{owner}/{repo}.git/git-receive-pack", handle: serveGit },
];

async function serveGit(call: Call): Promise<Reply> {
  const writes = call.url.href.endsWith("git-receive-pack");
  const { repository, permissions } = authoriseGit(call, writes ? "write" : "read");
  if (!writes || call.method === "GET") return (await runBackend(call, repository, permissions)).reply;

  return repository.git.exclusive(async () => {
    const { reply, updates } = await runBackend(call, repository, permissions);
    for (const update of updates) {
      const now = await repository.git.commit(`refs/heads/${update.branch}`);
      if (now?.sha === update.after) await branchMoved(repository, update, call.site.app.bot);
    }
    return reply;
  });
}

async function runBackend(
  { method, url, headers, raw }: Call,
  repository: Repository,
  permissions: Permissions,
): Promise<{ reply: Reply; updates: BranchUpdate[] }> {
  const { folder, env } = repository.git;
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore", "pipe"],
    env: {
      ...env,
      GIT_PROJECT_ROOT: dirname(folder),
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: String(headers["git-protocol"] ?? ""),
      PATH_INFO: `/${basename(folder)}/${url.pathname.split("/").slice(3).join("/")}`,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: method,
      REMOTE_USER: "x-access-token",
      CONTENT_TYPE: headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: headers["content-encoding"] ?? "",
    },
  });
  const [stdin, stdout, , hook] = backend.stdio as unknown as [Duplex, Duplex, null, Duplex];
  backend.on("error", (error) => stdout.destroy(error));
  // Git may answer, and close its end, before it has read everything.
  for (const stream of [stdin, hook]) stream.on("error", () => {});
  stdin.end(raw);
  const [output, updates] = await Promise.all([buffer(stdout), answerHook(hook, repository, permissions)]);

  const split = output.indexOf("\r\n\r\n");
  const lines = output.toString("utf8", 0, split).split("\r\n");
  const { Status = "200", ...replyHeaders } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return {
    reply: { status: Number.parseInt(Status, 10), headers: replyHeaders, content: output.subarray(split + 4) },
    updates,
  };
}

/** Judges a push for the pre-receive hook, and gives the updates that it let in. */
async function answerHook(hook: Duplex, repository: Repository, permissions: Permissions): Promise<BranchUpdate[]> {
  const lines: string[] = [];
  for await (const line of createInterface({ input: hook })) {
    if (line === "end") break;
    lines.push(line);
  }
  hook.resume();
  const [incomingFolder, ...commands] = lines;
  if (commands.length === 0) return [];

  const git = incomingFolder ? repository.git.withIncoming(incomingFolder) : repository.git;
  const present = (sha: string | undefined): string | undefined => (/^0+$/.test(sha ?? "") ? undefined : sha);
  const updates = commands.flatMap((command) => {
    const [, before, after, branch] = /^(\w+) (\w+) refs\/heads\/(.+)$/.exec(command) ?? [];
    return branch ? [{ branch, before: present(before), after: present(after) }] : [];
  });
  const refusals = await Promise.all(
    updates.map((update) => refusalOf(repository, update, permissions, git).catch(messageOf)),
  );
  const refusal = refusals.find(Boolean);
  hook.write(`${refusal ? `error: ${refusal.replaceAll("\\", "\\\\").replaceAll("\n", "\\n")}` : ""}\n`);
  return refusal ? [] : updates;
}
