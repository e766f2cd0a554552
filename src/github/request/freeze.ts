import { Request } from "../../orchestrator/core/model/request.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import type { BlobTable } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { unlessMissing } from "../api/replies.ts";
import type { Subject, Trigger, TriggerOf } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import { Draft, type Frozen } from "./draft.ts";
import { isWrittenByWriters } from "./editors.ts";

/** A request that has its title and body, and may be added to before it is frozen. */
export interface Opening {
  draft: Draft;
  title: string;
  body: string;
  /** The `divisi-plan` blocks of an issue's body. */
  plans: string[];
  authorCanWrite: boolean;
}

/** Begins with an issue or a person's pull request, as given: the payload's snapshot where there is one. */
export async function openFromSubject(visit: Visit, trigger: Trigger, subject: Subject): Promise<Opening> {
  const { octokit, name } = visit.api;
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
    authorCanWrite: await isWrittenByWriters(visit, number, subject.author, draft),
  };
}

/** Begins with what an earlier run froze, so that a later edit of the issue reaches no prompt. */
export async function openFromRun({ store }: Visit, { address }: Trigger, run: RunState): Promise<Opening> {
  const frozen = await frozenRequestOf(store.blobs, run);
  const { title, body } = frozen.request;
  const draft = new Draft(address.cloneUrl, frozen);
  return { draft, title, body, plans: [], authorCanWrite: run.terms.authorCanWrite };
}

export async function frozenRequestOf(blobs: BlobTable, run: RunState): Promise<Frozen> {
  const request = await readJsonBlob(blobs, run.terms.request, Request);
  const frozen: Frozen = { request: { ...request, images: [], omissions: [...request.omissions] }, images: [] };
  for (const file of request.images) {
    const content = await blobs.get(file.digest);
    if (content) {
      frozen.request.images.push(file);
      frozen.images.push(content);
    } else frozen.request.omissions.push(`Not read: ${file.name}, which has expired.`);
  }
  return frozen;
}

/** The comment that holds the command. What it says before the command is context. */
export function readCommandComment(
  { api }: Visit,
  trigger: TriggerOf<"comment">,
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

export function onlyPlan(plans: string[]): string | undefined {
  if (plans.length <= 1) return plans[0];
  throw new UserError({ cause: `There are ${plans.length} \`divisi-plan\` blocks.`, remedy: "Give only one." });
}
