import * as z from "zod";
import type { RepositoryApi } from "../api/client.ts";
import { diagnose, httpStatus } from "../api/errors.ts";
import type { RepoContext } from "../repo-context.ts";
import type { Draft } from "./draft.ts";

const edits = "userContentEdits(first: 100) { totalCount nodes { editor { __typename login } } }";
const editorsQuery = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issueOrPullRequest(number: $number) { ... on Issue { ${edits} } ... on PullRequest { ${edits} } }
  }
}`;

const Editor = z.object({ __typename: z.string(), login: z.string() }).nullable();
const Edits = z.object({ totalCount: z.number(), nodes: z.array(z.object({ editor: Editor })) });
const EditorsResponse = z.object({
  repository: z.object({ issueOrPullRequest: z.object({ userContentEdits: Edits }) }),
});

/** Whether only people with write access wrote the body: its author, and everyone who edited it. */
export async function isWrittenByWriters(
  repo: RepoContext,
  { number, author, name }: { number: number; author: string; name: string },
  draft: Draft,
): Promise<boolean> {
  if (!(await repo.canWrite(author))) return false;
  const editors = await listEditors(repo.api, number);
  if (editors && (await Promise.all(editors.map(repo.canWrite))).every(Boolean)) return true;
  const reason = editors ? `Someone without write access edited ${name}` : `The edits of ${name} could not all be read`;
  draft.omit(`${reason}, so it counts as written by someone without write access.`);
  return false;
}

/** Null when they are not all known. */
async function listEditors(api: RepositoryApi, number: number): Promise<string[] | null> {
  try {
    const response = EditorsResponse.parse(await api.octokit.graphql(editorsQuery, { ...api.name, number }));
    const { nodes, totalCount } = response.repository.issueOrPullRequest.userContentEdits;
    // GraphQL leaves `[bot]` off a bot's login, which could then be mistaken for a person's.
    return totalCount > nodes.length
      ? null
      : nodes.map(({ editor }) => (editor?.__typename === "User" ? editor.login : ""));
  } catch (error) {
    // A server with no GraphQL has no history to show.
    if (httpStatus(error) === 404) return [];
    if (diagnose(error).kind === "permanent") return null;
    throw error;
  }
}
