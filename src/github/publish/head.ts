import type { Task } from "../../orchestrator/model/state.ts";
import { baseMerge, mergedCommit } from "../../orchestrator/views.ts";
import type { Delivery } from "../delivery.ts";
import type { DeliveredRun, Lineage } from "../lineage.ts";
import { failedSetup } from "../text/failure.ts";
import type { Head } from "../text/head.ts";
import type { Context } from "./context.ts";

/** A run with no commits leaves the head that it started from. */
export async function headOf(context: Context, lineage: Lineage, delivery: Delivery): Promise<Head> {
  const { run, runs } = context;
  const commit = tipOf({ state: run, delivery });
  const gated = lineage.runs.findLast(
    (earlier) => tipOf(earlier) === commit && earlier.state.tipRound?.tree === earlier.state.tip.tree,
  );
  const logged = lineage.runs.findLast((earlier) => earlier.delivery.head)?.state.id;
  return {
    commit,
    run,
    lineage,
    round: gated?.state.id !== run.id && failedSetup(run) ? null : (gated?.state.tipRound ?? null),
    unmergedBase: await unmergedBase(context, lineage),
    receipt: logged ? { run: logged, ...(await runs.receipt(logged)) } : null,
  };
}

function tipOf({ state, delivery }: DeliveredRun): string {
  return delivery.head ?? state.tip.commit;
}

async function unmergedBase({ run, runs }: Context, lineage: Lineage): Promise<Task | null> {
  const merge = lineage.runs.map(({ state }) => baseMerge(state)).findLast(Boolean);
  const base = merge && !merge.landing && mergedCommit(merge.outline);
  if (!merge || !base) return null;
  return (await (await runs.mirror(run.id)).isAncestor(base, run.tip.commit)) ? null : merge;
}
