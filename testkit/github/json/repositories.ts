import type { Change, Commit } from "../git/bare-repository.ts";
import { isVerified } from "../git/rules.ts";
import type { Repository } from "../model.ts";
import { userJson } from "./accounts.ts";
import { each, fixedTimestamps, identifiers, urlFields } from "./fields.ts";

export function repositoryJson(repository: Repository): object {
  const { site, id, name, fullName, owner, fork } = repository;
  const url = repositoryApiUrl(repository);
  const page = repositoryUrl(repository);
  return {
    ...identifiers("R", id),
    ...fixedTimestamps,
    ...urlFields(url, links),
    ...each("description homepage language license mirror_url", null),
    ...each("forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count", 0),
    ...each("has_projects has_wiki has_pages has_downloads has_discussions archived disabled is_template", false),
    name,
    fork,
    url,
    full_name: fullName,
    owner: userJson(site, owner),
    private: repository.private,
    visibility: repository.private ? "private" : "public",
    default_branch: repository.defaultBranch,
    has_issues: true,
    topics: [],
    pushed_at: fixedTimestamps.updated_at,
    html_url: page,
    svn_url: page,
    ...each("clone_url git_url ssh_url", `${page}.git`),
  };
}

const links =
  "archive assignees blobs branches collaborators comments commits compare contents contributors deployments " +
  "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages " +
  "merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees";

export function repositoryApiUrl({ site, fullName }: Repository): string {
  return `${site.apiUrl}/repos/${fullName}`;
}

export function repositoryUrl({ site, fullName }: Repository): string {
  return `${site.url}/${fullName}`;
}

export async function gitCommitJson(repository: Repository, commit: Commit): Promise<object> {
  const { sha, author, committer, message } = commit;
  const verified = await isVerified(repository, sha);
  return {
    ...commitLinks(repository, sha),
    node_id: `C_${sha}`,
    author,
    committer,
    message,
    tree: { sha: commit.tree, url: `${repositoryApiUrl(repository)}/git/trees/${commit.tree}` },
    parents: commit.parents.map((parent) => commitLinks(repository, parent)),
    verification: { verified, reason: verified ? "valid" : "unsigned", ...each("signature payload verified_at", null) },
  };
}

export async function commitJson(repository: Repository, commit: Commit): Promise<object> {
  const { site } = repository;
  const userByEmail = (email: string): object | null => {
    const account = site.accounts.get(/\+(.+)@users\.noreply/.exec(email)?.[1] ?? "");
    return account ? userJson(site, account) : null;
  };
  return {
    ...commitLinks(repository, commit.sha),
    node_id: `C_${commit.sha}`,
    comments_url: `${repositoryApiUrl(repository)}/commits/${commit.sha}/comments`,
    commit: { ...(await gitCommitJson(repository, commit)), comment_count: 0 },
    author: userByEmail(commit.author.email),
    committer: userByEmail(commit.committer.email),
    parents: commit.parents.map((parent) => commitLinks(repository, parent)),
  };
}

export function simpleCommitJson({ sha, tree, message, author, committer }: Commit): object {
  return {
    id: sha,
    tree_id: tree,
    message,
    timestamp: committer.date,
    author: { name: author.name, email: author.email },
    committer: { name: committer.name, email: committer.email },
  };
}

export function changeJson(repository: Repository, { path, ...change }: Change): object {
  const url = `${repositoryApiUrl(repository)}/contents/${encodeURIComponent(path)}`;
  return {
    ...change,
    ...each("blob_url raw_url contents_url", url),
    filename: path,
    changes: change.additions + change.deletions,
  };
}

function commitLinks(repository: Repository, sha: string): object {
  return {
    sha,
    url: `${repositoryApiUrl(repository)}/commits/${sha}`,
    html_url: `${repositoryUrl(repository)}/commit/${sha}`,
  };
}
