import type { Trigger } from "../events.ts";
import { subjectOf } from "../events.ts";
import { about, actOf, type Events, type Incoming, isPerson, isRunBranch, type Reader } from "./reader.ts";
import { type Comment, type Envelope, type Issue, OnComment, OnIssue, OnLine, OnPull, OnReview } from "./schemas.ts";

/** What people do to issues and pull requests. */
export const conversationReaders = {
  "issues.labeled": labelChanged("labelled"),
  "issues.unlabeled": labelChanged("unlabelled"),
  "issues.closed"({ guid, payload }) {
    const { issue, ...envelope } = OnIssue.parse(payload);
    return [isPerson(envelope) && { ...actOf(envelope, guid, issue), kind: "closed", isPull: false }];
  },
  "issue_comment.created"({ payload }) {
    const { issue, comment, ...envelope } = OnComment.parse(payload);
    return [commented(envelope, issue, "conversation", comment)];
  },
  "pull_request_review_comment.created"({ payload }) {
    const { pull_request, comment, ...envelope } = OnLine.parse(payload);
    return [commented(envelope, pull_request, "thread", comment)];
  },
  "pull_request_review.submitted"({ payload }) {
    const { pull_request: pull, review, ...envelope } = OnReview.parse(payload);
    const said = { ...review, body: review.body ?? "", updated_at: review.submitted_at };
    const asksForChanges =
      isPerson(envelope) && /^changes_requested$/i.test(review.state) && isRunBranch(pull.head.ref);
    const asked = actOf(envelope, `changes-${review.id}`, { ...said, number: pull.number });
    return [
      commented(envelope, pull, "review", said),
      asksForChanges && { ...asked, kind: "changes-requested", isPull: true },
    ];
  },
  "pull_request.opened": pullChanged,
  "pull_request.synchronize": pullChanged,
  "pull_request.reopened"(webhook) {
    const { pull_request, ...envelope } = OnPull.parse(webhook.payload);
    return [{ ...about(envelope, pull_request.number), kind: "release" }, ...pullChanged(webhook)];
  },
  "pull_request.closed"({ guid, payload }) {
    const { pull_request, ...envelope } = OnPull.parse(payload);
    return [
      isPerson(envelope) && { ...actOf(envelope, guid, pull_request), kind: "closed", isPull: true },
      { ...about(envelope, pull_request.number), kind: "release" },
    ];
  },
} satisfies Record<string, Reader>;

function labelChanged(kind: "labelled" | "unlabelled"): Reader {
  return ({ guid, payload }: Incoming): Events => {
    const { issue, label, ...envelope } = OnIssue.parse(payload);
    if (!label || !isPerson(envelope)) return [];
    const change = { ...actOf(envelope, guid, issue), isPull: false, label: label.name } as const;
    return [kind === "labelled" ? { ...change, kind, subject: subjectOf(issue) } : { ...change, kind }];
  };
}

function commented(
  envelope: Envelope,
  issue: Issue,
  where: "conversation" | "thread" | "review",
  { id, node_id, body, updated_at, in_reply_to_id }: Comment,
): Trigger | false {
  // Only a first sieve. Whether the line is in a quote or in code is for the Markdown parser to say, later.
  if (!isPerson(envelope) || !/^[ \t]*\/orchestrate/im.test(body)) return false;
  return {
    ...actOf(envelope, `${where}-${id}`, { number: issue.number, updated_at }),
    kind: "comment",
    isPull: where !== "conversation" || Boolean(issue.pull_request),
    subject: subjectOf(issue),
    where,
    id,
    body,
    thread: where === "thread" ? (in_reply_to_id ?? id) : null,
    node: node_id,
  };
}

function pullChanged({ payload }: Incoming): Events {
  const { pull_request, ...envelope } = OnPull.parse(payload);
  return [{ ...about(envelope, pull_request.number), kind: "check-settings", key: "" }];
}
