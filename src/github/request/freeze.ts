import * as z from "zod";
import { Request } from "../../orchestrator/core/model/request.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { readJsonBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import type { RepositoryApi } from "../api/client.ts";
import { diagnose, httpStatus, unlessMissing } from "../api/errors.ts";
import type { RepoContext } from "../repo-context.ts";
import type { CommentTrigger, IssueSnapshot, Trigger } from "../triggers.ts";
import { Draft, type FrozenRequest } from "./draft.ts";

/** A request that has its title and body, and may be added to before it is frozen. */
export interface OpenRequest {
  draft: Draft;
  title: string;
  body: string;
  /** The `divisi-plan` blocks of an issue's body. */
  plans: string[];
  authorCanWrite: boolean;
}

/** Starts from an issue or a person's pull request, as the webhook's payload had it when there is one. */
export async function openFromSubject(
  repo: RepoContext,
  trigger: Trigger,
  subject: IssueSnapshot,
): Promise<OpenRequest> {
  const { octokit, name } = repo.api;
  const { number, address, isPull } = trigger;
  const draft = new Draft(address.cloneUrl);
  const query = { ...name, issue_number: number, mediaType: { format: "full" } };
  const { text, plans } = draft.read(subject.body, {
    name: isPull ? "the description" : "the issue",
    html: async () => (await octokit.rest.issues.get(query)).data.body_html,
  });
  return {
    draft,
    title: draft.readTitle(subject.title),
    body: text,
    plans: isPull ? [] : plans,
    authorCanWrite: await isWrittenByWriters(repo, number, subject.author, draft),
  };
}

/** Starts from what an earlier run froze, so that a later edit of the issue reaches no prompt. */
export async function openFromRun(blobs: BlobTable, { address }: Trigger, run: RunState): Promise<OpenRequest> {
  const frozen = await readFrozenRequest(blobs, run);
  const { title, body } = frozen.request;
  const draft = new Draft(address.cloneUrl, frozen);
  return { draft, title, body, plans: [], authorCanWrite: run.spec.authorCanWrite };
}

export async function readFrozenRequest(blobs: BlobTable, run: RunState): Promise<FrozenRequest> {
  const request = await readJsonBlob(blobs, run.spec.request, Request);
  const frozen: FrozenRequest = { request: { ...request, images: [], omissions: [...request.omissions] }, images: [] };
  for (const file of request.images) {
    const content = await blobs.get(file.digest);
    if (content) {
      frozen.request.images.push(file);
      frozen.images.push(content);
    } else frozen.request.omissions.push(`Not read: ${file.name}, which has expired.`);
  }
  return frozen;
}

/** Reads the comment that holds the command. The text before the command is added as context. */
export function readCommandComment(
  api: RepositoryApi,
  trigger: CommentTrigger,
  draft: Draft,
  parsedInstructions: string,
): { before: string; instructions: string; plans: string[] } {
  const { issues, pulls } = api.octokit.rest;
  const query = { ...api.name, comment_id: trigger.id, mediaType: { format: "full" } };
  async function html(): Promise<string | undefined> {
    if (trigger.where === "review") return undefined;
    if (trigger.where === "thread") return (await unlessMissing(pulls.getReviewComment(query)))?.data.body_html;
    return (await unlessMissing(issues.getComment(query)))?.data.body_html;
  }
  const { command, plans } = draft.read(trigger.body, { name: `a comment by ${trigger.sender}`, html });
  const { before = "", after = "" } = command ?? {};
  draft.add(`comment by ${trigger.sender}`, before);
  // The instructions were parsed before their images had names.
  const names = after.match(/\[image-\d+\]/g) ?? [];
  const instructions = parsedInstructions.replaceAll("[image]", (unnamed) => names.shift() ?? unnamed);
  return { before, instructions, plans };
}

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
async function isWrittenByWriters(repo: RepoContext, number: number, author: string, draft: Draft): Promise<boolean> {
  if (!(await repo.canWrite(author))) return false;
  const editors = await listEditors(repo.api, number);
  if (editors && (await Promise.all(editors.map(repo.canWrite))).every(Boolean)) return true;
  const reason = editors ? "Someone without write access edited the text" : "The text's edits could not all be read";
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
