import { pullJson, reviewCommentJson, reviewJson } from "../json/pulls.ts";
import type { Pull, Review, ReviewComment } from "../model/conversations.ts";
import type { Account } from "../model/site.ts";
import { invalid } from "../refusal.ts";
import { announce } from "./announce.ts";
import { checkComment, written } from "./issues.ts";

export interface NewReview {
  state?: Review["state"];
  body?: string;
  comments?: LineComment[];
}

export interface LineComment {
  path: string;
  line: number;
  startLine?: number;
  body: string;
}

export async function submitReview(
  pull: Pull,
  { state = "COMMENTED", body = "", comments = [] }: NewReview,
  by: Account,
): Promise<Review> {
  const review = { ...written(pull.repository, body, by), state, commit: pull.head.sha };
  const threads = await Promise.all(comments.map((comment) => newThread(pull, review, comment)));
  publish(pull, review, threads);
  return review;
}

/** A reply comes in a review of its own, as on GitHub. */
export function replyInThread(pull: Pull, first: ReviewComment, body: string, by: Account): ReviewComment {
  checkComment(body);
  if (first.inReplyTo) throw invalid("PullRequestReviewComment", "Replies to replies are not supported");
  const review: Review = { ...written(pull.repository, "", by), state: "COMMENTED", commit: pull.head.sha };
  const reply = { ...first, ...written(pull.repository, body, by), reviewId: review.id, inReplyTo: first.id };
  publish(pull, review, [reply]);
  return reply;
}

async function newThread(
  pull: Pull,
  review: Review,
  { path, line, startLine, body }: LineComment,
): Promise<ReviewComment> {
  const lines = (await pull.repository.git.file(review.commit, path))?.toString().split("\n") ?? [];
  if (line > lines.length) throw invalid("PullRequestReviewComment", `${path} has no line ${line}`);
  return {
    ...written(pull.repository, body, review.author),
    reviewId: review.id,
    path,
    line,
    startLine: startLine ?? null,
    commit: review.commit,
    diffHunk: [`@@ -0,0 +1,${line} @@`, ...lines.slice(0, line)].join("\n+"),
    inReplyTo: undefined,
    resolved: false,
  };
}

function publish(pull: Pull, review: Review, comments: ReviewComment[]): void {
  const { repository } = pull;
  pull.reviews.push(review);
  pull.reviewComments.push(...comments);
  const pull_request = pullJson(pull);
  // Webhooks spell the state in lower case, and the API in upper case.
  const submitted = { ...reviewJson(pull, review), state: review.state.toLowerCase(), body: review.body || null };
  announce(repository, "pull_request_review.submitted", review.author, { pull_request, review: submitted });
  for (const comment of comments) {
    const fields = { pull_request, comment: reviewCommentJson(pull, comment) };
    announce(repository, "pull_request_review_comment.created", review.author, fields);
  }
}
