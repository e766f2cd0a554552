import * as z from "zod";
import { diagnose } from "../api/faults.ts";
import { statusOf } from "../api/replies.ts";
import type { Visit } from "../webhooks/visit.ts";
import type { Draft } from "./draft.ts";

const edits = "userContentEdits(first: 100) { totalCount nodes { editor { __typename login } } }";
const editorsQuery = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issueOrPullRequest(number: $number) { ... on Issue { ${edits} } ... on PullRequest { ${edits} } }
  }
}`;

const Editor = z.object({ __typename: z.string(), login: z.string() }).nullable();
const Edits = z.object({ totalCount: z.number(), nodes: z.array(z.object({ editor: Editor })) });
const Answer = z.object({ repository: z.object({ issueOrPullRequest: z.object({ userContentEdits: Edits }) }) });

/** Whether only people with write access had a hand in the body: its author, and all who edited it. */
export async function isWrittenByWriters(visit: Visit, number: number, author: string, draft: Draft): Promise<boolean> {
  if (!(await visit.canWrite(author))) return false;
  const editors = await editorsOf(visit, number);
  if (editors && (await Promise.all(editors.map(visit.canWrite))).every(Boolean)) return true;
  const reason = editors ? "Someone without write access edited the text" : "The text's edits could not all be read";
  draft.omit(`${reason}, so it counts as written by someone without write access.`);
  return false;
}

/** Null when they are not all known. */
async function editorsOf({ api }: Visit, number: number): Promise<string[] | null> {
  try {
    const answer = Answer.parse(await api.octokit.graphql(editorsQuery, { ...api.name, number }));
    const { nodes, totalCount } = answer.repository.issueOrPullRequest.userContentEdits;
    // GraphQL leaves `[bot]` off a bot's login, which could then pass for a person's.
    return totalCount > nodes.length
      ? null
      : nodes.map(({ editor }) => (editor?.__typename === "User" ? editor.login : ""));
  } catch (error) {
    // A server with no GraphQL has no history to show.
    if (statusOf(error) === 404) return [];
    if (diagnose(error).kind === "lasting") return null;
    throw error;
  }
}
