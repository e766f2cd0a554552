import * as z from "zod";
import { editIssue } from "../actions/issues.ts";
import { openPull } from "../actions/pulls.ts";
import { replyInThread } from "../actions/reviews.ts";
import { withBodyHtml } from "../attachments.ts";
import { paged, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { changesOf, fullPullJson, pullJson, reviewCommentJson, reviewJson } from "../json/pulls.ts";
import { changeJson } from "../json/repositories.ts";
import { isPull, type Pull, type ReviewComment } from "../model/conversations.ts";
import { found, parsed } from "../refusal.ts";
import { bodyIn, react } from "./issues.ts";

const read = "pull_requests:read";
const write = "pull_requests:write";

export const pullRoutes: Route[] = [
  repositoryRoute("POST /pulls", write, async ({ site, repository, body }) => {
    const options = parsed(newPull, body);
    const head = options.head.replace(`${repository.owner.login}:`, "");
    const pull = await openPull(repository, { ...options, head, from: repository }, site.app.bot);
    return { status: 201, json: await fullPullJson(pull) };
  }),
  repositoryRoute("GET /pulls", read, (call) => {
    const { state = "open", head = "" } = Object.fromEntries(call.url.searchParams);
    const pulls = pullsIn(call)
      .filter((pull) => state === "all" || pull.state === state)
      // GitHub ignores a head that lacks its owner.
      .filter((pull) => !head.includes(":") || head === `${pull.head.repository.owner.login}:${pull.head.branch}`);
    return paged(call, pulls.reverse(), pullJson);
  }),
  repositoryRoute("GET /pulls/{pull_number}", read, async (call) => {
    const pull = pullIn(call);
    return { json: withBodyHtml(call, pull, await fullPullJson(pull)) };
  }),
  repositoryRoute("PATCH /pulls/{pull_number}", write, async (call) => {
    const pull = pullIn(call);
    await editIssue(pull, parsed(pullChanges, call.body), call.site.app.bot);
    return { json: await fullPullJson(pull) };
  }),
  repositoryRoute("GET /pulls/{pull_number}/files", read, async (call) =>
    paged(call, (await changesOf(pullIn(call))).slice(0, 3000), (change) => changeJson(call.repository, change)),
  ),
  repositoryRoute("GET /pulls/{pull_number}/reviews", read, (call) => {
    const pull = pullIn(call);
    return paged(call, pull.reviews, (review) => reviewJson(pull, review));
  }),
  repositoryRoute("GET /pulls/{pull_number}/comments", read, (call) => {
    const pull = pullIn(call);
    return paged(call, pull.reviewComments, (comment) => withBodyHtml(call, comment, reviewCommentJson(pull, comment)));
  }),
  repositoryRoute("GET /pulls/comments/{comment_id}", read, (call) => {
    const { pull, comment } = reviewCommentIn(call, pullsIn(call));
    return { json: withBodyHtml(call, comment, reviewCommentJson(pull, comment)) };
  }),
  repositoryRoute("POST /pulls/{pull_number}/comments/{comment_id}/replies", write, (call) => {
    const { pull, comment } = reviewCommentIn(call, [pullIn(call)]);
    return {
      status: 201,
      json: reviewCommentJson(pull, replyInThread(pull, comment, bodyIn(call), call.site.app.bot)),
    };
  }),
  repositoryRoute("POST /pulls/comments/{comment_id}/reactions", write, (call) =>
    react(call, reviewCommentIn(call, pullsIn(call)).comment),
  ),
];

const newPull = z.strictObject({
  title: z.string(),
  body: z.string().default(""),
  head: z.string(),
  base: z.string(),
  draft: z.boolean().default(false),
});

const pullChanges = z.strictObject({ title: z.string(), body: z.string() }).partial();

function pullsIn({ repository }: RepositoryCall): Pull[] {
  return repository.issues.filter(isPull);
}

function pullIn(call: RepositoryCall): Pull {
  return found(pullsIn(call).find(({ number }) => number === Number(call.param("pull_number"))));
}

function reviewCommentIn({ param }: RepositoryCall, pulls: Pull[]): { pull: Pull; comment: ReviewComment } {
  const all = pulls.flatMap((pull) => pull.reviewComments.map((comment) => ({ pull, comment })));
  return found(all.find(({ comment }) => comment.id === Number(param("comment_id"))));
}
