import { defaults } from "../../config/defaults.ts";
import type { Gate } from "../../orchestrator/core/model/gate.ts";
import { openCheckout, withPrerequisites } from "./checkout.ts";
import type { GateContext, GateRun } from "./gate.ts";

/** A tree that mixes a change with its parent, to see what each part of the change does. It never lands. */
export interface Trial {
  tree: string;
  /** The commit that the tree is committed on. */
  parent: string;
  /** Gates of the policy, which run with their prerequisites. */
  gates: Gate[];
}

/** One run of each of the trial's gates, in a clean checkout. Null when set-up failed. */
export async function runTrial(context: GateContext, { tree, parent, gates }: Trial): Promise<GateRun[] | null> {
  const metadata = { message: "Trial", at: new Date(0).toISOString(), author: defaults.signer };
  const commit = await context.source.mirror.commit({ tree, parents: [parent], ...metadata });
  const source = { ...context.source, commit, isTrusted: false };
  await using checkout = await openCheckout({ ...context, source }, tree);
  if (checkout.setup?.ok === false) return null;
  const runs = await checkout.run(withPrerequisites(context.policy.gates, gates));
  return runs.filter(({ gate }) => gates.includes(gate));
}
