import { readDelivery } from "../delivery.ts";
import { inboxJob, type Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";

/** A check's webhook names a run or a branch. It joins the queue of their pull request, to keep that one's order. */
export async function forwardToPull({ store, repository }: Visit, trigger: Trigger): Promise<void> {
  const named = "check" in trigger && trigger.check ? await store.runs.get(trigger.check.run) : null;
  const branch = "branch" in trigger ? trigger.branch : null;
  const rows = branch ? await store.runs.list({ repository, branch }) : [named];
  const number = rows.find((row) => row?.repository === repository && row.pull)?.pull;
  if (number) return void (await store.jobs.send(inboxJob({ ...trigger, number })));
  // CI can fail between the first push and the opening of the pull request.
  const delivery = rows[0] && (await readDelivery(store, rows[0].id));
  if (delivery?.status === "pending" || delivery?.pull) throw new Error("Its pull request is still being opened.");
}
