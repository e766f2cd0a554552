import { type Comment, type Issue, isPull, type Label, type Post, type Repository } from "../model.ts";
import { appJson, userJson } from "./accounts.ts";
import { each, identifiers, urlFields } from "./fields.ts";
import { repositoryApiUrl, repositoryUrl } from "./repositories.ts";

export function issueJson(issue: Issue): object {
  const { repository, number } = issue;
  const url = `${repositoryApiUrl(repository)}/issues/${number}`;
  const page = issuePage(issue);
  return {
    ...issueFields(issue),
    ...urlFields(url, "labels comments events"),
    url,
    repository_url: repositoryApiUrl(repository),
    reactions: reactionsJson(url, issue),
    ...(isPull(issue) && {
      draft: issue.draft,
      pull_request: {
        url: `${repositoryApiUrl(repository)}/pulls/${number}`,
        html_url: page,
        diff_url: `${page}.diff`,
        patch_url: `${page}.patch`,
        merged_at: issue.mergeCommit && issue.updatedAt,
      },
    }),
  };
}

/** What issues and pull requests share. */
export function issueFields(issue: Issue): object {
  const { repository, number, title, state } = issue;
  return {
    ...postJson(repository, isPull(issue) ? "PR" : "I", issue),
    ...each("assignee milestone active_lock_reason", null),
    number,
    title,
    state,
    body: issue.body || null,
    html_url: issuePage(issue),
    labels: issue.labels.map((label) => labelJson(repository, label)),
    assignees: [],
    locked: false,
    comments: issue.comments.length,
    closed_at: state === "closed" ? issue.updatedAt : null,
  };
}

export function commentJson(issue: Issue, comment: Comment): object {
  const { repository } = issue;
  const { site } = repository;
  const url = `${repositoryApiUrl(repository)}/issues/comments/${comment.id}`;
  return {
    ...postJson(repository, "IC", comment),
    url,
    html_url: `${issuePage(issue)}#issuecomment-${comment.id}`,
    issue_url: `${repositoryApiUrl(repository)}/issues/${issue.number}`,
    performed_via_github_app: comment.author === site.app.bot ? appJson(site, site.app) : null,
    reactions: reactionsJson(url, comment),
  };
}

export function labelJson(repository: Repository, label: Label): object {
  const url = `${repositoryApiUrl(repository)}/labels/${encodeURIComponent(label.name)}`;
  return { ...label, ...identifiers("LA", label.id), url, default: false, archived_at: null, archived_by: null };
}

export function postJson(repository: Repository, kind: string, post: Post): object {
  return {
    ...identifiers(kind, post.id),
    user: userJson(repository.site, post.author),
    body: post.body,
    created_at: post.createdAt,
    updated_at: post.updatedAt,
    author_association: authorAssociation(repository, post),
  };
}

/** A relationship, never a role: someone who may only read is a collaborator too. */
function authorAssociation({ roles }: Repository, { author }: Post): string {
  return (roles.get(author.login) ?? "none") === "none" ? "NONE" : "COLLABORATOR";
}

export const reactionContents = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"] as const;

export function reactionsJson(url: string, { reactions }: Post): object {
  const counts = reactionContents.map((name) => [name, reactions.filter(({ content }) => content === name).length]);
  return { url: `${url}/reactions`, total_count: reactions.length, ...Object.fromEntries(counts) };
}

export function issuePage(issue: Issue): string {
  return `${repositoryUrl(issue.repository)}/${isPull(issue) ? "pull" : "issues"}/${issue.number}`;
}
