import { ensureReply } from "../api/comments.ts";
import type { Delivery } from "../delivery.ts";
import { dealsWith, type PullTask, readLineage } from "../lineage.ts";
import { threadReply } from "../messages/result.ts";
import type { Context } from "./context.ts";

/** Says in each review thread what was done about it. Resolving it is left to the reviewer. */
export async function answerThreads(context: Context, delivery: Delivery): Promise<void> {
  const { api, run, row, target, read } = context;
  const pull = delivery.pull ?? run.terms.pull;
  if (pull === null || target.threads.length === 0) return;
  const { tasks } = await readLineage(context, row);
  const ours = tasks.filter((task) => task.run.id === run.id || isCarriedBy(run.terms, task));
  for (const thread of target.threads) {
    const answering = ours.filter((task) => dealsWith(task, thread));
    // A retry brings along all of its parent's threads, also those whose task it does not run again.
    if (run.terms.command === "retry" && answering.length === 0) continue;
    const body = await threadReply(thread.path, answering, read);
    await ensureReply(api, { pull, commentId: thread.commentId }, `reply:${run.id}`, body);
  }
}

/** What failed in the parent is not carried, but its threads still get their answer. */
function isCarriedBy({ command, parent }: Context["run"]["terms"], task: PullTask): boolean {
  return command === "carry" && task.run.id === parent;
}
