import { UserError } from "../../util/errors.ts";
import { orchestrate } from "../messages/words.ts";
import { type Ground, readGround } from "../orders/ground.ts";
import { launch } from "../orders/launch.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { requirePull } from "../orders/place.ts";
import { addConversation } from "../request/comments.ts";
import { type Opening, onlyPlan, openFromRun, openFromSubject, readCommandComment } from "../request/freeze.ts";
import { addThread, readThreads } from "../request/threads.ts";
import type { Thread } from "../target.ts";

export const run: TypedCommand = {
  name: "",
  takes: "[instructions]",
  hasOptions: true,
  summary: "Plans the work and does it. On a pull request, it adds to it.",
  timing: "replacing",
  act: (order: Order): Promise<Reply> => startWork(order, "run"),
};

export async function startWork(order: Order, kind: "run" | "plan"): Promise<Reply> {
  const { trigger, place, runs } = order;
  const ground = await readGround(order);
  const { draft, title, body, plans, authorCanWrite } = await openRequest(order, ground);
  await addConversation(order, trigger, draft);
  const threads: Thread[] = [];
  if (trigger.kind === "comment" && trigger.thread) {
    const thread = (await readThreads(order.api, trigger.number)).find(({ first }) => first.id === trigger.thread);
    if (thread) threads.push(await addThread(order, trigger, draft, thread));
  }
  const said = trigger.kind === "comment" ? readCommandComment(order, trigger, draft, order.instructions) : null;

  const content = onlyPlan(said?.plans ?? []) ?? onlyPlan(plans);
  if (place.pull && content === undefined && !said?.instructions && !said?.before && threads.length === 0) {
    throw new UserError({
      cause: `Pull request ${place.pull.number} is open, and nothing says what to add to it.`,
      remedy: `Comment ${orchestrate("<instructions>")}, or ${orchestrate("fix")} for reviews and failing checks.`,
    });
  }
  const { policy, lineage } = ground;
  const takenIds = lineage.tasks.map(({ id }) => id);
  const plan = content === undefined ? null : runs.readPlan({ file: "divisi-plan", content, policy, takenIds });
  const frozen = await draft.freeze({ title, body, instructions: said?.instructions ?? "" });
  return launch(order, ground, { command: kind, frozen, plan, authorCanWrite, threads });
}

/** Work on one of Divisi's pull requests goes on from the issue as its first run froze it. */
export async function openRequest(order: Order, { lineage }: Ground): Promise<Opening> {
  const { trigger, place } = order;
  const first = place.issue === null ? undefined : lineage.runs[0];
  const subject = "subject" in trigger ? trigger.subject : requirePull(order).subject;
  const opening = await (first ? openFromRun(order, trigger, first.state) : openFromSubject(order, trigger, subject));
  const landed = lineage.tasks.filter(({ status }) => status === "landed");
  opening.draft.add(
    "work that the pull request already holds",
    landed.map(({ id, planned }) => `${id}: ${planned.task.outline.title}`).join("\n"),
  );
  return opening;
}
