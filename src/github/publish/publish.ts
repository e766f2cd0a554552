import type { RunState } from "../../orchestrator/core/model/state.ts";
import { hasCommitsToPublish } from "../../orchestrator/core/views.ts";
import { setReleased } from "../../store/release.ts";
import type { Tables } from "../../store/store.ts";
import type { Problem } from "../../util/errors.ts";
import { present } from "../../util/lists.ts";
import { paragraphs } from "../../util/text.ts";
import { type Delivery, readDelivery, updateDelivery } from "../delivery.ts";
import { foldLineage, readLineage } from "../lineage.ts";
import { type Result, refusalComment, resultComment } from "../messages/result.ts";
import { ensureChecks } from "./checks.ts";
import type { Context } from "./context.ts";
import { headOf } from "./head.ts";
import { forgeJob } from "./jobs.ts";
import { offerOf } from "./offers.ts";
import { say, showStatus } from "./progress.ts";
import { describePull, findPull, openPull } from "./pull-request.ts";
import { putOnBranch } from "./push.ts";
import { noteReverts } from "./reverts.ts";
import { answerThreads } from "./threads.ts";

/** Shows a sealed run: its commits, the pull request, the checks, and last the comments that point to them. */
export async function publish(context: Context, start: Delivery): Promise<void> {
  const { run, store } = context;
  const isDue = hasCommitsToPublish(run) && !start.head && !start.carriedBy;
  const pushed = isDue ? await putOnBranch(context, start) : start;
  if (run.cancel) return showStatus(context, pushed);
  const offers = present(await Promise.all(run.tasks.map((task) => offerOf(context, { run, task }))));
  if (pushed.carriedBy) {
    await showStatus(context, pushed);
    // The child run reports the result, but knows only the tasks that landed.
    return offers.length > 0 ? say(context, "result", paragraphs(...offers)) : undefined;
  }

  const shown = await showOnPull(context, pushed);
  const delivery = await updateDelivery(store, run.id, { pull: shown?.pull ?? null });
  await answerThreads(context, delivery);
  await showStatus(context, delivery);
  await say(context, "result", resultComment({ run, shown, offers }));
}

export async function reportRefusal(context: Context, delivery: Delivery, problem: Problem): Promise<void> {
  await showStatus(context, delivery);
  await say(context, `refusal-${delivery.round}`, refusalComment(context.run, problem));
}

/** In the transaction that ends the job. */
export async function endDelivery(tables: Tables, { row, run }: Context): Promise<void> {
  const { carriedBy, problem, pull } = (await readDelivery(tables, row.id)) ?? {};
  const status = carriedBy ? "carried" : problem ? "refused" : "delivered";
  await updateDelivery(tables, row.id, { status });
  const isNeeded = !run.cancel && (status !== "delivered" || pull || holdsSavedPlan(run));
  if (!isNeeded) await setReleased(tables, row.id, true);
  await tables.jobs.send(forgeJob("delivered", row));
}

async function showOnPull(context: Context, delivery: Delivery): Promise<Result["shown"]> {
  const { run, row, store } = context;
  const { runs } = await readLineage(context, row);
  const place = runs.findIndex(({ state }) => state.id === run.id);
  const hasNews = place >= 0 && (run.tasks.length > 0 || run.terms.command === "regate");
  if (!hasNews) return null;
  const found = await findPull(context);
  if (!found && !delivery.head) return null;

  const head = await headOf(context, foldLineage(await noteReverts(context, runs.slice(0, place + 1))), delivery);
  const pull = found ?? (await openPull(context, head));
  for (const { state } of runs.filter(({ state }) => state.terms.pull === null)) {
    await store.runs.update(state.id, { pull: pull.number });
  }
  await ensureChecks(context, head);
  // A run that is published late, after a refusal, must not take the description back to its own time.
  if (pull.isOurs && pull.isOpen && place === runs.length - 1) await describePull(context, head);
  return { head, pull: pull.number, isOurs: pull.isOurs };
}

/** `/orchestrate approve TASK` may still apply it. */
function holdsSavedPlan({ tasks }: RunState): boolean {
  return tasks.some(({ attempts }) => attempts.some(({ report }) => report?.outcome?.artifact));
}
