import type { Task } from "../../orchestrator/core/model/state.ts";
import type { Delivery } from "../delivery.ts";
import type { Lineage } from "../lineage.ts";
import { failedBaseMerge, headAfter } from "../lineage.ts";
import { failedSetup } from "../messages/failure.ts";
import type { Head } from "../messages/head.ts";
import type { Context } from "./context.ts";

export async function headOf(context: Context, lineage: Lineage, delivery: Delivery): Promise<Head> {
  const { run, runs } = context;
  const commit = headAfter({ state: run, delivery });
  const gated = lineage.runs.findLast(
    (earlier) => headAfter(earlier) === commit && earlier.state.tipRound?.tree === earlier.state.tip.tree,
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

async function unmergedBase({ run, runs }: Context, lineage: Lineage): Promise<Task | null> {
  const failed = failedBaseMerge(lineage);
  return failed && !(await (await runs.mirror(run.id)).isAncestor(failed.commit, run.tip.commit)) ? failed.task : null;
}
