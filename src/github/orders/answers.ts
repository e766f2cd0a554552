import type { RunState } from "../../orchestrator/core/model/state.ts";
import { runStatus } from "../../orchestrator/core/views.ts";
import { messageOf } from "../../util/errors.ts";
import { ensureComment, ensureReply } from "../api/comments.ts";
import { persist } from "../api/faults.ts";
import { patienceMs } from "../api/limiter.ts";
import { Deferred } from "../api/rate-limits.ts";
import { code } from "../messages/safe.ts";
import { orchestrate } from "../messages/words.ts";
import { isAsked, type Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import type { Order, Reply } from "./order.ts";
import { isWithdrawn } from "./sequence.ts";

/** Answers where the trigger was, once for each `name`. */
export async function answer({ api }: Visit, trigger: Trigger, name: string, body: string): Promise<void> {
  const key = `${name}:${trigger.key}`;
  if (trigger.kind === "comment" && trigger.thread) {
    await ensureReply(api, { pull: trigger.number, commentId: trigger.thread }, key, body);
  } else await ensureComment(api, trigger.number, key, body);
}

const ways = `${orchestrate("status")} shows it, and ${orchestrate("cancel")} stops`;

/** For a command that a later `cancel` took back. Null when there was none. */
export async function ifWithdrawn(order: Order): Promise<Reply | null> {
  if (!(await isWithdrawn(order))) return null;
  return isAsked(order.trigger) ? { answer: "This was cancelled before it started." } : "done";
}

/** For a command that starts nothing, since this run is in its way. */
export function pointTo(run: RunState): Reply {
  return { answer: `${stateOf(run)}, so no other was started. ${ways} it.` };
}

/** Says that the command has its turn after this run. */
export async function waitBehind(order: Order, run: RunState): Promise<Reply> {
  await answer(order, order.trigger, "waiting", `${stateOf(run)}, so this waits its turn. ${ways} both.`);
  return "waits";
}

function stateOf(run: RunState): string {
  return `Run ${code(run.id)} ${runStatus(run) === "awaiting-approval" ? "awaits approval" : "is in progress"}`;
}

/** REST has no reactions for reviews. */
const reactToReview =
  "mutation ($id: ID!) { addReaction(input: { subjectId: $id, content: EYES }) { clientMutationId } }";

/** Shows that the trigger was seen. Nothing depends on it, so it never fails. */
export async function react({ api, log }: Visit, trigger: Trigger): Promise<void> {
  const { reactions } = api.octokit.rest;
  const eyes = { ...api.name, content: "eyes" } as const;
  async function send(): Promise<unknown> {
    if (trigger.kind === "labelled") return reactions.createForIssue({ ...eyes, issue_number: trigger.number });
    if (trigger.kind !== "comment") return undefined;
    if (trigger.where === "review") return api.octokit.graphql(reactToReview, { id: trigger.node });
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
    if (!(error instanceof Deferred) || error.waitMs < patienceMs) throw error;
  }
}
