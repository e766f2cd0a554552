import { basename, dirname } from "node:path/posix";
import { roleOf } from "../accounts.ts";
import { type Commit, emptyTree, type TreeEntry } from "../git/bare-repository.ts";
import { rulesFor } from "../git/rules.ts";
import { paged, type Reply, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { each, userJson } from "../json/accounts.ts";
import { apiUrlOf, changeJson, commitJson, repositoryJson } from "../json/repositories.ts";
import type { Repository } from "../model.ts";
import { found, Refusal } from "../refusal.ts";

export const repositoryRoutes: Route[] = [
  repositoryRoute("GET /", "metadata:read", ({ repository }) => ({
    json: { ...repositoryJson(repository), network_count: 0, subscribers_count: 0 },
  })),
  repositoryRoute("GET /collaborators/{username}/permission", "metadata:read", ({ site, repository, param }) => {
    const account = found(site.accounts.get(param("username")), `${param("username")} is not a user`);
    const role_name = roleOf(repository, account.login);
    const permission = role_name === "maintain" ? "write" : role_name === "triage" ? "read" : role_name;
    return { json: { permission, role_name, user: { ...userJson(site, account), role_name } } };
  }),
  repositoryRoute("GET /rules/branches/{branch}", "metadata:read", (call) => {
    const { repository } = call;
    return paged(call, rulesFor(repository, call.param("branch")), (rule) => ({
      type: rule.type,
      parameters: rule.parameters,
      ruleset_source_type: "Repository",
      ruleset_source: repository.fullName,
      ruleset_id: repository.rules.indexOf(rule) + 1,
    }));
  }),
  // Each rule is a ruleset of its own.
  repositoryRoute("GET /rulesets/{ruleset_id}", "metadata:read", ({ repository, param }) => {
    const id = Number(param("ruleset_id"));
    const { type, bypass } = found(repository.rules[id - 1]);
    const current_user_can_bypass = bypass ? "always" : "never";
    return { json: { id, name: type, source: repository.fullName, enforcement: "active", current_user_can_bypass } };
  }),
  repositoryRoute("GET /branches", "contents:read", (call) =>
    paged(call, [...call.repository.branches], ([name, sha]) => ({
      name,
      commit: { sha, url: `${apiUrlOf(call.repository)}/commits/${sha}` },
      protected: false,
    })),
  ),
  repositoryRoute("GET /branches/{branch}", "contents:read", async ({ repository, param, url }) => {
    const name = param("branch");
    const commit = await commitAt(repository, found(repository.branches.get(name), "Branch not found"));
    const links = { protection_url: `${url}/protection`, _links: each("self html", url.href) };
    return { json: { name, commit: await commitJson(repository, commit), protected: false, protection: {}, ...links } };
  }),
  repositoryRoute("GET /contents/{path}", "contents:read", contents),
  repositoryRoute("GET /compare/{basehead}", "contents:read", compare),
  repositoryRoute("GET /commits", "contents:read", async (call) => {
    const { repository, url } = call;
    const tip = await commitAt(repository, url.searchParams.get("sha") ?? repository.defaultBranch, 404);
    return paged(call, (await repository.git.log(tip.sha)).reverse(), (commit) => commitJson(repository, commit));
  }),
  repositoryRoute("GET /commits/{ref}", "contents:read", async ({ repository, param, headers }) => {
    const commit = await commitAt(repository, param("ref"));
    if (headers.accept?.includes(".sha")) return { content: commit.sha, headers: { "content-type": "text/plain" } };
    const changes = await repository.git.changes(commit.parents[0] ?? emptyTree, commit.sha);
    return {
      json: {
        ...(await commitJson(repository, commit)),
        files: changes.map((change) => changeJson(repository, change)),
      },
    };
  }),
];

export async function commitAt(
  repository: Repository,
  revision: string,
  statusIfMissing: number = 422,
): Promise<Commit> {
  const commit = await repository.git.commit(repository.branches.get(revision) ?? revision);
  if (!commit) throw new Refusal(statusIfMissing, `No commit found for SHA: ${revision}`);
  return commit;
}

async function contents({ repository, param, url, headers }: RepositoryCall): Promise<Reply> {
  const { git } = repository;
  const path = param("path");
  const { sha } = await commitAt(repository, url.searchParams.get("ref") ?? repository.defaultBranch, 404);
  const entryJson = (entry: TreeEntry, fullPath: string): object => ({
    type: entry.type === "tree" ? "dir" : "file",
    name: entry.path,
    path: fullPath,
    sha: entry.sha,
    size: entry.size,
    ...each("url git_url html_url download_url", url.href),
    _links: each("self git html", url.href),
  });

  const file = await git.file(sha, path);
  if (!file) {
    const entries = found(await git.entries(`${sha}:${path}`, false));
    return { json: entries.map((entry) => entryJson(entry, path ? `${path}/${entry.path}` : entry.path)) };
  }
  if (headers.accept?.includes(".raw")) {
    return { content: file, headers: { "content-type": "application/vnd.github.raw; charset=utf-8" } };
  }
  const siblings = await git.entries(`${sha}:${path.includes("/") ? dirname(path) : ""}`, false);
  const entry = found(siblings?.find((sibling) => sibling.path === basename(path)));
  const content = file.length > 2 ** 20 ? { encoding: "none", content: "" } : base64Of(file);
  return { json: { ...entryJson(entry, path), ...content } };
}

/** GitHub breaks the lines. */
export function base64Of(content: Buffer): object {
  return { encoding: "base64", content: content.toString("base64").replace(/.{1,60}/g, "$&\n") };
}

async function compare({ repository, param, url }: RepositoryCall): Promise<Reply> {
  const { git } = repository;
  const [from = "", to = ""] = param("basehead").split("...");
  const [base, head] = await Promise.all([commitAt(repository, from, 404), commitAt(repository, to, 404)]);
  const fork = await commitAt(repository, found(await git.mergeBase(base.sha, head.sha), "No common ancestor"));
  const [ahead, behind, changes] = await Promise.all([
    git.log(`${base.sha}..${head.sha}`),
    git.log(`${head.sha}..${base.sha}`),
    git.changes(fork.sha, head.sha),
  ]);
  const whenAhead = behind.length > 0 ? "diverged" : "ahead";
  const otherwise = behind.length > 0 ? "behind" : "identical";
  return {
    json: {
      ...each("url html_url permalink_url diff_url patch_url", url.href),
      status: ahead.length > 0 ? whenAhead : otherwise,
      ahead_by: ahead.length,
      behind_by: behind.length,
      total_commits: ahead.length,
      base_commit: await commitJson(repository, base),
      merge_base_commit: await commitJson(repository, fork),
      commits: await Promise.all(ahead.slice(0, 250).map((commit) => commitJson(repository, commit))),
      files: changes.slice(0, 300).map((change) => changeJson(repository, change)),
    },
  };
}
