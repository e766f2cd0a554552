import type { Comment } from "../api/comments.ts";
import type { Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import type { Draft } from "./draft.ts";
import { readVisible } from "./visible.ts";

const maxComments = 50;

/** Adds the comments on the issue or pull request that came before the trigger. */
export async function addConversation(visit: Visit, trigger: Trigger, draft: Draft): Promise<void> {
  const { octokit, name } = visit.api;
  const count = "subject" in trigger ? trigger.subject.comments : null;
  if (count === 0) return;
  const query = { ...name, issue_number: trigger.number, per_page: 100, mediaType: { format: "full" } };
  const all: Comment[] = await octokit.paginate(octokit.rest.issues.listComments, query);
  // Times are only to the second, so order within one comes from the ids, or else from the payload's count.
  const isInConversation = trigger.kind === "comment" && trigger.where === "conversation";
  const earlier = isInConversation ? all.filter(({ id }) => id < trigger.id) : all.slice(0, count ?? all.length);
  const heeded = await heededComments(visit, trigger, draft, earlier);
  if (heeded.length > maxComments) draft.omit(`Only the newest ${maxComments} comments were read.`);
  for (const comment of heeded.slice(-maxComments))
    draft.add(`comment by ${comment.user?.login}`, textOf(draft, comment));
}

/** Those by people with write access that stand as they did at the trigger. Earlier commands are not repeated. */
export async function heededComments<Each extends Comment>(
  { api, canWrite }: Visit,
  { at }: Pick<Trigger, "at">,
  draft: Draft,
  comments: Each[],
): Promise<Each[]> {
  const { login: app } = await api.identity();
  const heeded: Each[] = [];
  for (const comment of comments) {
    const { user, body = "", created_at, updated_at } = comment;
    if (user?.login === app || Date.parse(created_at) > Date.parse(at)) continue;
    if (!(await canWrite(user?.login ?? ""))) draft.omit("Comments by people without write access were left out.");
    else if (updated_at !== created_at && Date.parse(updated_at) > Date.parse(at)) {
      draft.omit(`A comment by ${user?.login} was left out, since it was edited after the trigger.`);
    } else if (!readVisible(body).command) heeded.push(comment);
  }
  return heeded;
}

export function textOf(draft: Draft, { user, body = "", body_html }: Comment): string {
  return draft.read(body, { name: `a comment by ${user?.login}`, html: async () => body_html }).text;
}
