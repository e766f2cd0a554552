import * as z from "zod";
import { fenced, tail } from "../../util/text.ts";
import type { RepositoryApi } from "../api/client.ts";
import type { Comment } from "../api/comments.ts";
import type { Thread } from "../target.ts";
import type { Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import { withoutInvisible } from "./characters.ts";
import { heededComments, textOf } from "./comments.ts";
import type { Draft } from "./draft.ts";

interface LineComment extends Comment {
  in_reply_to_id?: number;
  path: string;
  diff_hunk: string;
  line?: number | null;
  start_line?: number | null;
  original_line?: number;
}

/** A review thread: its first comment, which says where it is, and all its comments in order. */
export interface ReviewThread {
  first: LineComment;
  comments: LineComment[];
}

export async function readThreads({ octokit, name }: RepositoryApi, pull: number): Promise<ReviewThread[]> {
  const query = { ...name, pull_number: pull, per_page: 100, mediaType: { format: "full" } };
  const all: LineComment[] = await octokit.paginate(octokit.rest.pulls.listReviewComments, query);
  return all
    .filter(({ in_reply_to_id }) => !in_reply_to_id)
    .map((first) => ({ first, comments: all.filter(({ id, in_reply_to_id }) => (in_reply_to_id ?? id) === first.id) }));
}

/** Adds the file, the lines and the heeded comments, and gives what the run needs to answer there. */
export async function addThread(visit: Visit, trigger: Trigger, draft: Draft, thread: ReviewThread): Promise<Thread> {
  const { id, path, diff_hunk, line, start_line, original_line } = thread.first;
  const comments = await heededComments(visit, trigger, draft, thread.comments);
  const lines = start_line && line ? `lines ${start_line} to ${line}` : `line ${line ?? original_line}`;
  const where = line ? `, ${lines}` : original_line ? `, once ${lines}` : "";
  const said = comments.map((comment) => `${comment.user?.login}: ${textOf(draft, comment)}`);
  draft.add(
    `review thread on ${withoutInvisible(path)}${where}`,
    [fenced(tail(diff_hunk, 3000), "diff"), ...said].join("\n\n"),
  );
  return { commentId: id, path, comments: comments.map((comment) => comment.id) };
}

const threadsQuery = `query($owner: String!, $repo: String!, $pull: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $pull) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}`;

const Page = z.object({
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  nodes: z.array(
    z.object({
      isResolved: z.boolean(),
      comments: z.object({ nodes: z.array(z.object({ fullDatabaseId: z.coerce.number() })) }),
    }),
  ),
});
const Answer = z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads: Page }) }) });

/** The first comment of each resolved thread. Only GraphQL knows which those are. */
export async function resolvedThreads(
  api: RepositoryApi,
  pull: number,
  after: string | null = null,
): Promise<number[]> {
  const answer = Answer.parse(await api.octokit.graphql(threadsQuery, { ...api.name, pull, after }));
  const { nodes, pageInfo } = answer.repository.pullRequest.reviewThreads;
  return [
    ...nodes.flatMap(({ isResolved, comments }) => (isResolved ? comments.nodes : [])).map((it) => it.fullDatabaseId),
    ...(pageInfo.hasNextPage ? await resolvedThreads(api, pull, pageInfo.endCursor) : []),
  ];
}
