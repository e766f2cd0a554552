import { messageOf, type Problem } from "../../errors.ts";
import { ensureComment, ensureReply } from "../api/comments.ts";
import { Deferred, persist } from "../api/faults.ts";
import type { Trigger } from "../inbox/events.ts";
import type { Visit } from "../inbox/visit.ts";
import { bullets, code, paragraphs, prose } from "../text/safe.ts";

/** Answers where the trigger was, once for each `name`. */
export async function answer({ api }: Visit, trigger: Trigger, name: string, body: string): Promise<void> {
  const key = `${name}:${trigger.key}`;
  if (trigger.kind === "comment" && trigger.thread) {
    await ensureReply(api, { pull: trigger.number, commentId: trigger.thread }, key, body);
  } else await ensureComment(api, trigger.number, key, body);
}

/** Shows that the trigger was seen. Nothing depends on it, so it never fails. */
export async function react({ api, log }: Visit, trigger: Trigger): Promise<void> {
  const { reactions } = api.octokit.rest;
  const eyes = { ...api.name, content: "eyes" } as const;
  async function send(): Promise<unknown> {
    if (trigger.kind === "labelled") return reactions.createForIssue({ ...eyes, issue_number: trigger.number });
    if (trigger.kind !== "comment" || trigger.where === "review") return undefined;
    const on = { ...eyes, comment_id: trigger.id };
    return trigger.thread ? reactions.createForPullRequestReviewComment(on) : reactions.createForIssueComment(on);
  }
  await persist(send, api.signal).catch((error: unknown) => log.debug({}, `No reaction. ${messageOf(error)}`));
}

/** Strangers must not use up the App's writes, so each is told once in a conversation, and only when there is room. */
export async function refuse({ client, api }: Visit, { address, number, sender }: Trigger): Promise<void> {
  const body = `Only people with write access can start or steer a run, and ${code(sender)} does not have it.`;
  try {
    const unhurried = client.repository(address, { priority: "progress", signal: api.signal });
    await ensureComment(unhurried, number, `no-access:${sender}`, body);
  } catch (error) {
    if (!(error instanceof Deferred) || error.waitMs < 10_000) throw error;
  }
}

export function problemText({ cause, remedy }: Problem): string {
  const [first = "", ...items] = remedy.split("\n- ");
  return paragraphs(`${prose(cause, 2000)} ${prose(first, 2000)}`, bullets(items.map((item) => prose(item))));
}
