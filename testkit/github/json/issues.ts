import { type Comment, type Issue, isPull, type Written } from "../model/conversations.ts";
import type { Label, Repository } from "../model/repository.ts";
import { appJson, userJson } from "./accounts.ts";
import { each, identifiers, linksBelow } from "./fields.ts";
import { apiUrlOf, pageOf } from "./repositories.ts";

export function issueJson(issue: Issue): object {
  const { repository, number } = issue;
  const url = `${apiUrlOf(repository)}/issues/${number}`;
  const page = issuePage(issue);
  return {
    ...issueFields(issue),
    ...linksBelow(url, "labels comments events"),
    url,
    repository_url: apiUrlOf(repository),
    reactions: reactionsJson(url, issue),
    ...(isPull(issue) && {
      draft: issue.draft,
      pull_request: {
        url: `${apiUrlOf(repository)}/pulls/${number}`,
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
    ...writtenJson(repository, isPull(issue) ? "PR" : "I", issue),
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
  const url = `${apiUrlOf(repository)}/issues/comments/${comment.id}`;
  return {
    ...writtenJson(repository, "IC", comment),
    url,
    html_url: `${issuePage(issue)}#issuecomment-${comment.id}`,
    issue_url: `${apiUrlOf(repository)}/issues/${issue.number}`,
    performed_via_github_app: comment.author === site.app.bot ? appJson(site, site.app) : null,
    reactions: reactionsJson(url, comment),
  };
}

export function labelJson(repository: Repository, label: Label): object {
  const url = `${apiUrlOf(repository)}/labels/${encodeURIComponent(label.name)}`;
  return { ...label, ...identifiers("LA", label.id), url, default: false, archived_at: null, archived_by: null };
}

export function writtenJson(repository: Repository, kind: string, written: Written): object {
  return {
    ...identifiers(kind, written.id),
    user: userJson(repository.site, written.author),
    body: written.body,
    created_at: written.createdAt,
    updated_at: written.updatedAt,
    author_association: associationOf(repository, written),
  };
}

/** A relationship, never a role: someone who may only read is a collaborator too. */
function associationOf({ roles }: Repository, { author }: Written): string {
  return (roles.get(author.login) ?? "none") === "none" ? "NONE" : "COLLABORATOR";
}

export const reactionContents = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"] as const;

export function reactionsJson(url: string, { reactions }: Written): object {
  const counts = reactionContents.map((name) => [name, reactions.filter(({ content }) => content === name).length]);
  return { url: `${url}/reactions`, total_count: reactions.length, ...Object.fromEntries(counts) };
}

export function issuePage(issue: Issue): string {
  return `${pageOf(issue.repository)}/${isPull(issue) ? "pull" : "issues"}/${issue.number}`;
}
