import { basename, dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { errorMessage } from "../../../src/util/errors.ts";
import { spawn } from "../../../src/util/exec.ts";
import { branchMoved } from "../actions/branches.ts";
import { authoriseGit } from "../http/access.ts";
import type { StandInRequest, StandInResponse, StandInRoute } from "../http/route.ts";
import type { Permissions, Repository } from "../model.ts";
import { type BranchUpdate, pushRejection } from "./rules.ts";

/** Fetching and pushing, through `git http-backend`. */
export const gitRoutes: StandInRoute[] = [
  { name: "git refs", pattern: "GET /{owner}/{repo}.git/info/refs", handle: serveGit },
  { name: "git fetch", pattern: "POST /{owner}/{repo}.git/git-upload-pack", handle: serveGit },
  { name: "git push", pattern: "POST /{owner}/{repo}.git/git-receive-pack", handle: serveGit },
];

/** In version 2 of the protocol a fetch first asks what the server can do, and that is the same for every repository. */
let capabilities: StandInResponse | undefined;

async function serveGit(request: StandInRequest): Promise<StandInResponse> {
  const writes = request.url.href.endsWith("git-receive-pack");
  const { repository, permissions } = authoriseGit(request, writes ? "write" : "read");
  if (request.url.search === "?service=git-upload-pack" && request.headers["git-protocol"] === "version=2") {
    const response = capabilities ?? (await runBackend(request, repository, permissions)).response;
    if (response.status === 200) capabilities = response;
    return response;
  }
  if (!writes || request.method === "GET") return (await runBackend(request, repository, permissions)).response;

  return repository.git.exclusive(async () => {
    const { response, updates } = await runBackend(request, repository, permissions);
    for (const update of updates) {
      const now = await repository.git.commit(`refs/heads/${update.branch}`);
      if (now?.sha === update.after) await branchMoved(repository, update, request.site.app.bot);
    }
    return response;
  });
}

async function runBackend(
  { method, url, headers, raw }: StandInRequest,
  repository: Repository,
  permissions: Permissions,
): Promise<{ response: StandInResponse; updates: BranchUpdate[] }> {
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
  // Git may answer, and close its end, before it has read everything.
  for (const stream of [stdin, hook]) stream.on("error", () => {});
  stdin.end(raw);
  const [output, updates] = await Promise.all([buffer(stdout), answerHook(hook, repository, permissions)]);

  const split = output.indexOf("\r\n\r\n");
  const lines = output.toString("utf8", 0, split).split("\r\n");
  const { Status = "200", ...responseHeaders } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return {
    response: { status: Number.parseInt(Status, 10), headers: responseHeaders, content: output.subarray(split + 4) },
    updates,
  };
}

/** Checks a push for the pre-receive hook, and returns the updates that it accepted. */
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
    updates.map((update) => pushRejection(repository, update, permissions, git).catch(errorMessage)),
  );
  const refusal = refusals.find(Boolean);
  hook.write(`${refusal ? `error: ${refusal.replaceAll("\\", "\\\\").replaceAll("\n", "\\n")}` : ""}\n`);
  return refusal ? [] : updates;
}
