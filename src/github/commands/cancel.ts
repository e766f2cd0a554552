import { plural } from "../../util/text.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { isBefore, momentOf, noteStop, predates } from "../orders/sequence.ts";
import { discard, waitingOn } from "../orders/turns.ts";
import type { Trigger } from "../webhooks/events.ts";

/** Closing the issue or pull request, and removing the label, come here too. */
export const cancel: TypedCommand = {
  name: "cancel",
  takes: "nothing",
  hasOptions: false,
  summary: "Stops the run, and any command that waits its turn. Nothing is published.",
  synonyms: ["stop", "abort"],
  timing: "at-once",
  async act(order: Order): Promise<Reply> {
    const { store, runs, trigger, place } = order;
    const { active, pull } = place;
    // An issue's earlier pull request has no say over its later run.
    const isElsewhere = trigger.isPull && active !== null && active.terms.branch !== pull?.branch;
    if (!isElsewhere) await noteStop(order);
    const waiting = (await waitingOn(store, isElsewhere ? [] : place.conversations)).filter(
      (each) => !isBefore(momentOf(trigger), momentOf(each.trigger)),
    );
    for (const each of waiting) await store.transaction((tables) => discard(tables, each));

    const run = active && !isElsewhere && !(await predates(order, active.id)) ? active : null;
    const data = { by: trigger.sender, reason: reasonOf(trigger) };
    const isStopping = run && ((await runs.submit(run.id, { type: "cancel.requested", data })) || run.cancel);
    if (trigger.kind !== "comment") return "done";
    if (waiting.length > 0) return { answer: `Cancelled, with ${plural(waiting.length, "command")} that waited.` };
    if (isStopping) return "done";
    return { answer: run ? "The run has already ended, and is being published." : "No run was in progress." };
  },
};

function reasonOf({ kind, sender, isPull }: Trigger): string {
  if (kind === "closed") return `\`${sender}\` closed the ${isPull ? "pull request" : "issue"}.`;
  return kind === "unlabelled" ? `\`${sender}\` removed the label.` : `\`${sender}\` cancelled the run.`;
}
