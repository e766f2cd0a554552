import { landedTasks } from "../../orchestrator/core/views.ts";
import { updateDelivery } from "../delivery.ts";
import { type DeliveredRun, headAfter } from "../lineage.ts";
import { type Context, mirrorOf } from "./context.ts";

/** Records which of the earlier runs' tasks people have undone. `runs` is oldest first, and ends with this one. */
export async function noteReverts(context: Context, runs: DeliveredRun[]): Promise<DeliveredRun[]> {
  const { run, store } = context;
  const earlier = runs.slice(0, -1);
  const hasPeoplePushed = earlier.some((each, index) => headAfter(each) !== runs[index + 1]?.state.terms.start.commit);
  if (!hasPeoplePushed) return runs;
  const reverted: string[] = [];
  for (const each of earlier.filter(({ delivery }) => delivery.head)) reverted.push(...(await undoneOf(context, each)));
  return [...earlier, { state: run, delivery: await updateDelivery(store, run.id, { reverted }) }];
}

/** A commit is undone when undoing it again would change nothing. */
async function undoneOf(context: Context, { state }: DeliveredRun): Promise<string[]> {
  const { start } = context.run.terms;
  const mirror = await context.runs.mirror(context.run.id);
  if (!(await mirrorOf(context, state))) return [];
  const undone: string[] = [];
  for (const { outline, landing } of landedTasks(state)) {
    if (outline.origin?.kind === "drop" || outline.origin?.kind === "base") continue;
    const { tree, conflicts } = await mirror.merge({
      start: landing.commit,
      tip: start.commit,
      result: landing.parent,
    });
    if (conflicts.length === 0 && tree === start.tree) undone.push(landing.commit);
  }
  return undone;
}
