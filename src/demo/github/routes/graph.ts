import { setDraft } from "../actions/pulls.ts";
import { findRepository, reachable, requirePermission } from "../http/access.ts";
import { associationOf, issuePage } from "../json/issues.ts";
import { type Account, isPull, type Pull, type ReviewComment, type Site, type Token, type Written } from "../model.ts";
import { found } from "../refusal.ts";

/** The part of GitHub's graph that the App uses. A field with arguments is a function. */
export function graphRoot(site: Site, token: Token): object {
  const pulls = site.repositories
    .filter((repository) => reachable(token, repository))
    .flatMap(({ issues }) => issues.filter(isPull));
  const missing = "Could not resolve to a node";

  const changeDraft =
    (draft: boolean) =>
    async ({ input }: { input: { pullRequestId: string } }): Promise<object> => {
      requirePermission(token, ["pull_requests:write"]);
      const pull = found(
        pulls.find(({ id }) => `PR_${id}` === input.pullRequestId),
        missing,
      );
      await setDraft(pull, draft, site.app.bot);
      return { clientMutationId: null, pullRequest: pullNode(pull) };
    };

  return {
    repository({ owner, name }: { owner: string; name: string }): object {
      const repository = found(reachable(token, findRepository(site, owner, name)), missing);
      requirePermission(token, ["pull_requests:read"]);
      return {
        issueOrPullRequest({ number }: { number: number }): object {
          const issue = found(
            repository.issues.find((each) => each.number === number),
            missing,
          );
          const edits = (issue.editors ?? []).toReversed().map((editor) => ({ editor: actorNode(editor) }));
          return { __typename: isPull(issue) ? "PullRequest" : "Issue", userContentEdits: connection(edits) };
        },
        pullRequest: ({ number }: { number: number }): object =>
          pullNode(
            found(
              repository.issues.filter(isPull).find((pull) => pull.number === number),
              missing,
            ),
          ),
      };
    },
    node({ id }: { id: string }): object {
      const nodes = pulls.flatMap((pull) => [
        pullNode(pull),
        ...threadsOf(pull).map((first) => threadNode(pull, first)),
      ]);
      return found(
        nodes.find((node) => node.id === id),
        missing,
      );
    },
    resolveReviewThread({ input }: { input: { threadId: string } }): object {
      requirePermission(token, ["contents:write"]);
      const threads = pulls.flatMap((pull) => threadsOf(pull).map((first) => ({ pull, first })));
      const { pull, first } = found(
        threads.find((thread) => `PRRT_${thread.first.id}` === input.threadId),
        missing,
      );
      first.resolved = true;
      return { clientMutationId: null, thread: threadNode(pull, first) };
    },
    markPullRequestReadyForReview: changeDraft(false),
    convertPullRequestToDraft: changeDraft(true),
  };
}

type GraphNode = { id: string } & Record<string, unknown>;

function pullNode(pull: Pull): GraphNode {
  return {
    ...writtenNode(pull, "PR", pull),
    __typename: "PullRequest",
    number: pull.number,
    isDraft: pull.draft,
    headRefOid: pull.head.sha,
    reviewThreads: connection(threadsOf(pull).map((first) => threadNode(pull, first))),
    reviews: connection(pull.reviews.map((review) => ({ ...writtenNode(pull, "PRR", review), state: review.state }))),
  };
}

function threadsOf(pull: Pull): ReviewComment[] {
  return pull.reviewComments.filter(({ inReplyTo }) => inReplyTo === undefined);
}

function threadNode(pull: Pull, first: ReviewComment): GraphNode {
  const place = {
    path: first.path,
    line: first.outdated ? null : first.line,
    startLine: first.outdated ? null : first.startLine,
    originalLine: first.line,
    originalStartLine: first.startLine,
  };
  const comments = pull.reviewComments
    .filter((comment) => comment === first || comment.inReplyTo === first.id)
    .map((comment) => ({
      ...writtenNode(pull, "PRRC", comment),
      ...place,
      diffHunk: comment.diffHunk,
      outdated: first.outdated,
    }));
  return {
    ...place,
    __typename: "PullRequestReviewThread",
    id: `PRRT_${first.id}`,
    isResolved: first.resolved,
    isOutdated: first.outdated,
    comments: connection(comments),
  };
}

function writtenNode(pull: Pull, kind: string, written: Written): GraphNode {
  const { id, author, body, createdAt, updatedAt } = written;
  return {
    id: `${kind}_${id}`,
    databaseId: id,
    fullDatabaseId: String(id),
    body,
    createdAt,
    updatedAt,
    lastEditedAt: null,
    url: issuePage(pull),
    viewerDidAuthor: author === pull.repository.site.app.bot,
    authorAssociation: associationOf(pull.repository, written),
    author: actorNode(author),
  };
}

/** Unlike REST, GraphQL leaves "[bot]" off a login. */
function actorNode({ type, login, id }: Account): object {
  return { __typename: type, login: login.replace("[bot]", ""), databaseId: id };
}

function connection(nodes: object[]): (page: { first?: number; last?: number; after?: string | null }) => object {
  return ({ first, last, after }) => {
    const size = first ?? last;
    if (!size || size > 100)
      throw new Error("You must provide a `first` or `last` value of 1 to 100 to paginate a connection.");
    const start = last ? Math.max(0, nodes.length - last) : Number(after ?? 0);
    const end = start + size;
    return {
      nodes: nodes.slice(start, end),
      totalCount: nodes.length,
      pageInfo: { hasNextPage: end < nodes.length, endCursor: String(end) },
    };
  };
}
