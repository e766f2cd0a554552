import { readBlob } from "../../orchestrator/runtime/blobs.ts";
import { rowOf } from "../../orchestrator/runtime/rows.ts";
import { UserError } from "../../util/errors.ts";
import { planComment } from "../messages/plan.ts";
import { orchestrate } from "../messages/words.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { shownComment } from "../orders/shown.ts";
import { apply } from "./apply.ts";

export const approve: TypedCommand = {
  name: "approve",
  takes: "[TASK]",
  hasOptions: false,
  summary: "Starts the plan that was shown. With a task, it applies that task's saved infrastructure plan.",
  synonyms: ["lgtm"],
  timing: "at-once",
  act: (order: Order): Promise<Reply> => (order.task ? apply(order, order.task) : approvePlan(order)),
};

async function approvePlan(order: Order): Promise<Reply> {
  const { store, runs, trigger, place } = order;
  const run = place.active;
  if (run?.approval.status === "approved") return "done";
  if (!run?.plan || run.approval.status !== "waiting" || run.halt) {
    return {
      answer: `No plan awaits approval. ${orchestrate(run ? "status" : "plan")} ${run ? "shows the run" : "makes one"}.`,
    };
  }
  const shown = await shownComment(order, await rowOf(store, run.id), "plan");
  if (!shown) {
    throw new UserError({
      cause: "This was written before the plan was shown, so it approves nothing.",
      remedy: `Read the plan, then comment ${orchestrate("approve")} again.`,
    });
  }
  const wording = await planComment(run, async (digest) => (await readBlob(store.blobs, digest)).toString());
  if (shown.updated_at !== shown.created_at && !shown.body?.includes(wording)) {
    throw new UserError({
      cause: "The plan's comment was edited, so it no longer shows what would start.",
      remedy: `Paste the plan that you want, as a \`divisi-plan\` block, into a new ${orchestrate()} comment.`,
    });
  }
  const data = { by: trigger.sender, request: run.terms.request, plan: run.plan.digest };
  await runs.submit(run.id, { type: "plan.approved", data });
  return "done";
}
