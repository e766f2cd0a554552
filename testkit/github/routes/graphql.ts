import { buildSchema, type GraphQLError, graphql } from "graphql";
import * as z from "zod";
import { addReaction } from "../actions/issues.ts";
import { setDraft } from "../actions/pulls.ts";
import { authoriseToken, findRepository, reachable, requirePermission } from "../http/access.ts";
import type { StandInRequest, StandInResponse, StandInRoute } from "../http/route.ts";
import { HttpError, orNotFound, parseBody } from "../http-error.ts";
import { type Issue, isPull, type Pull, type Site, type Token } from "../model.ts";

/** The part of GitHub's graph that the App uses. */
const graphTypes = `
  type Query { repository(owner: String!, name: String!): Repository }
  type Repository { issueOrPullRequest(number: Int!): IssueOrPullRequest, pullRequest(number: Int!): PullRequest }
  union IssueOrPullRequest = Issue | PullRequest
  type Issue { userContentEdits(first: Int): Edits }
  type PullRequest { userContentEdits(first: Int): Edits, isDraft: Boolean, reviewThreads(first: Int, after: String): Threads }
  type Edits { totalCount: Int, nodes: [Edit] }
  type Edit { editor: Actor }
  interface Actor { login: String }
  type User implements Actor { login: String }
  type Bot implements Actor { login: String }
  type Threads { pageInfo: PageInfo, nodes: [Thread] }
  type PageInfo { hasNextPage: Boolean, endCursor: String }
  type Thread { isResolved: Boolean, comments(first: Int): Comments }
  type Comments { nodes: [Comment] }
  type Comment { fullDatabaseId: String }

  type Mutation {
    markPullRequestReadyForReview(input: DraftInput!): Changed
    convertPullRequestToDraft(input: DraftInput!): Changed
    addReaction(input: ReactionInput!): Changed
  }
  input DraftInput { pullRequestId: ID! }
  input ReactionInput { subjectId: ID!, content: Reaction! }
  enum Reaction { EYES }
  type Changed { clientMutationId: String, pullRequest: PullRequest }
`;

type Input<Name extends string> = { input: Record<Name, string> };

/** A field with arguments is a function. */
function graphRoot(site: Site, token: Token): object {
  function writablePulls(): Pull[] {
    requirePermission(token, ["pull_requests:write"]);
    return site.repositories.filter((each) => reachable(token, each)).flatMap(({ issues }) => issues.filter(isPull));
  }

  async function changeDraft({ input }: Input<"pullRequestId">, draft: boolean): Promise<object> {
    const pull = resolved(writablePulls().find(({ id }) => `PR_${id}` === input.pullRequestId));
    await setDraft(pull, draft, site.app.bot);
    return { pullRequest: issueNode(pull) };
  }

  return {
    repository({ owner, name }: { owner: string; name: string }): object {
      const { issues } = resolved(reachable(token, findRepository(site, owner, name)));
      requirePermission(token, ["pull_requests:read"]);
      const among =
        (some: Issue[]) =>
        ({ number }: { number: number }): object =>
          issueNode(resolved(some.find((issue) => issue.number === number)));
      return { issueOrPullRequest: among(issues), pullRequest: among(issues.filter(isPull)) };
    },
    markPullRequestReadyForReview: (given: Input<"pullRequestId">) => changeDraft(given, false),
    convertPullRequestToDraft: (given: Input<"pullRequestId">) => changeDraft(given, true),
    addReaction({ input }: Input<"subjectId" | "content">): object {
      const reviews = writablePulls().flatMap((pull) => pull.reviews);
      const review = resolved(reviews.find(({ id }) => `PRR_${id}` === input.subjectId));
      addReaction(site, review, input.content.toLowerCase(), site.app.bot);
      return {};
    },
  };
}

function issueNode(issue: Issue): object {
  // Unlike REST, GraphQL leaves "[bot]" off a login.
  const edits = (issue.editors ?? [])
    .toReversed()
    .map(({ type, login }) => ({ editor: { __typename: type, login: login.replace("[bot]", "") } }));
  const userContentEdits = connection(edits);
  if (!isPull(issue)) return { __typename: "Issue", userContentEdits };
  return { __typename: "PullRequest", userContentEdits, isDraft: issue.draft, reviewThreads: reviewThreads(issue) };
}

function reviewThreads({ reviewComments }: Pull): Connection {
  const threads = reviewComments
    .filter(({ inReplyTo }) => inReplyTo === undefined)
    .map((first) => {
      const comments = reviewComments.filter(({ id, inReplyTo }) => (inReplyTo ?? id) === first.id);
      return { isResolved: first.resolved, comments: connection(comments.map(({ id }) => ({ fullDatabaseId: id }))) };
    });
  return connection(threads);
}

type Connection = (page: { first?: number; after?: string | null }) => object;

function connection(nodes: object[]): Connection {
  return ({ first, after }) => {
    if (!first || first > 100)
      throw new Error("You must provide a `first` value of 1 to 100 to paginate a connection.");
    const start = Number(after ?? 0);
    const end = start + first;
    const pageInfo = { hasNextPage: end < nodes.length, endCursor: String(end) };
    return { nodes: nodes.slice(start, end), totalCount: nodes.length, pageInfo };
  };
}

function resolved<Node>(node: Node | undefined): Node {
  return orNotFound(node, "Could not resolve to a node");
}

/** As on GitHub, an error comes with status 200. */
export const graphqlRoute: StandInRoute = { name: "POST /graphql", pattern: "POST /api/graphql", handle: answerQuery };

const graphqlRequest = z.object({ query: z.string(), variables: z.record(z.string(), z.unknown()).default({}) });

const schema = buildSchema(graphTypes);

async function answerQuery(request: StandInRequest): Promise<StandInResponse> {
  const rootValue = graphRoot(request.site, authoriseToken(request));
  const { query, variables } = parseBody(graphqlRequest, request.body);
  const { data = null, errors } = await graphql({ schema, source: query, rootValue, variableValues: variables });
  return { json: { data, errors: errors?.map((error) => ({ type: errorType(error), message: error.message })) } };
}

function errorType({ originalError }: GraphQLError): string | undefined {
  if (!(originalError instanceof HttpError)) return undefined;
  return { 403: "FORBIDDEN", 404: "NOT_FOUND" }[originalError.status] ?? "UNPROCESSABLE";
}
