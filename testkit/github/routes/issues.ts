import * as z from "zod";
import { addComment, addReaction, deleteComment, editComment, findLabel, labelNamed } from "../actions/issues.ts";
import { withBodyHtml } from "../attachments.ts";
import { type Need, requirePermission } from "../http/access.ts";
import { paged, type Reply, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { userJson } from "../json/accounts.ts";
import { identifiers, timestamp } from "../json/fields.ts";
import { commentJson, issueJson, labelJson, reactionContents } from "../json/issues.ts";
import { type Comment, type Issue, isPull, type Written } from "../model/conversations.ts";
import { found, parsed, Refusal } from "../refusal.ts";

const read: Need[] = ["issues:read", "pull_requests:read"];
const write: Need[] = ["issues:write", "pull_requests:write"];

export const issueRoutes: Route[] = [
  repositoryRoute("GET /issues/{issue_number}", read, (call) => {
    const issue = issueIn(call);
    return { json: withBodyHtml(call, issue, issueJson(issue)) };
  }),
  repositoryRoute("GET /issues/{issue_number}/comments", read, (call) => {
    const issue = issueIn(call);
    return paged(call, issue.comments, (comment) => withBodyHtml(call, comment, commentJson(issue, comment)));
  }),
  repositoryRoute("POST /issues/{issue_number}/comments", write, (call) => {
    const issue = writable(call, issueIn(call));
    return { status: 201, json: commentJson(issue, addComment(issue, bodyIn(call), call.site.app.bot)) };
  }),
  repositoryRoute("GET /issues/comments/{comment_id}", read, (call) => {
    const { issue, comment } = commentIn(call);
    return { json: withBodyHtml(call, comment, commentJson(issue, comment)) };
  }),
  repositoryRoute("PATCH /issues/comments/{comment_id}", write, (call) => {
    const { issue, comment } = commentIn(call);
    editComment(writable(call, issue), comment, bodyIn(call), call.site.app.bot);
    return { json: commentJson(issue, comment) };
  }),
  repositoryRoute("DELETE /issues/comments/{comment_id}", write, (call) => {
    const { issue, comment } = commentIn(call);
    deleteComment(writable(call, issue), comment, call.site.app.bot);
    return { status: 204 };
  }),
  repositoryRoute("POST /issues/{issue_number}/reactions", write, (call) => react(call, writable(call, issueIn(call)))),
  repositoryRoute("POST /issues/comments/{comment_id}/reactions", write, (call) =>
    react(call, commentIn(call).comment),
  ),

  repositoryRoute("GET /labels/{name}", read, ({ repository, param }) => ({
    json: labelJson(repository, found(findLabel(repository, param("name")))),
  })),
  repositoryRoute("POST /labels", write, ({ repository, body }) => {
    const label = parsed(newLabel, body);
    if (findLabel(repository, label.name)) {
      throw new Refusal(422, "Validation Failed", {
        errors: [{ resource: "Label", code: "already_exists", field: "name" }],
      });
    }
    return { status: 201, json: labelJson(repository, Object.assign(labelNamed(repository, label.name), label)) };
  }),
];

const newLabel = z.strictObject({
  name: z.string().min(1).max(50),
  color: z
    .string()
    .regex(/^[0-9a-f]{6}$/i)
    .optional(),
  description: z.string().max(100).optional(),
});

export function react({ site, body }: RepositoryCall, written: Written): Reply {
  const { content } = parsed(z.strictObject({ content: z.enum(reactionContents) }), body);
  const author = site.app.bot;
  const { id, isNew } = addReaction(site, written, content, author);
  const json = { ...identifiers("REA", id), content, user: userJson(site, author), created_at: timestamp() };
  return { status: isNew ? 201 : 200, json };
}

export function bodyIn({ body }: RepositoryCall): string {
  return parsed(z.strictObject({ body: z.string() }), body).body;
}

function issueIn({ repository, param }: RepositoryCall): Issue {
  const issue = found(repository.issues[Number(param("issue_number")) - 1]);
  if (issue.deleted) throw new Refusal(410, "This issue was deleted");
  return issue;
}

function commentIn({ repository, param }: RepositoryCall): { issue: Issue; comment: Comment } {
  const isWanted = ({ id }: Comment): boolean => id === Number(param("comment_id"));
  const issue = found(repository.issues.find(({ deleted, comments }) => !deleted && comments.some(isWanted)));
  return { issue, comment: found(issue.comments.find(isWanted)) };
}

/** The routes are shared, but issues and pull requests each have their own permission. */
function writable({ token }: RepositoryCall, issue: Issue): Issue {
  requirePermission(token, [isPull(issue) ? "pull_requests:write" : "issues:write"]);
  return issue;
}
