import type { Mirror, Remote } from "../../git/mirror.ts";
import type { Revision } from "../../orchestrator/core/model/values.ts";
import type { NewRun } from "../../orchestrator/runtime/ports.ts";
import { newRunId } from "../../orchestrator/runtime/run-id.ts";
import { UserError } from "../../util/errors.ts";
import { type Lineage, readLineage } from "../lineage.ts";
import { keyOf } from "./handled.ts";
import type { Order } from "./order.ts";

/** Where a run would start from, and under what policy. */
export interface Ground extends Pick<NewRun, "id" | "base" | "start" | "branch" | "policy"> {
  mirror: Mirror;
  lineage: Lineage;
}

/** The remote's tips as they are now. `branch` is that of earlier runs that left no pull request. */
export async function readGround(order: Order, branch?: string): Promise<Ground> {
  const { api, mirrors, runs, repository, trigger, options } = order;
  const { pull } = order.place;
  const id = newRunId(new Date(trigger.at), keyOf(trigger));
  const baseBranch = pull?.baseBranch ?? trigger.defaultBranch;
  const [mirror, remote] = await Promise.all([mirrors.open(repository), api.remote("read")]);
  const base = await tipOf(mirror, remote, baseBranch);
  const target = pull?.branch ?? branch ?? `divisi/issue-${trigger.number}-${id}`;
  return {
    id,
    mirror,
    base: { ...base, branch: baseBranch },
    start: pull ? await tipOf(mirror, remote, pull.branch) : base,
    branch: target,
    policy: await runs.policy({ repository, mirror, commit: base.commit, command: options }),
    lineage: await lineageOf(order, target),
  };
}

export function lineageOf(order: Order, branch: string): Promise<Lineage> {
  return readLineage(order, { repository: order.repository, branch, pull: order.place.pull?.number });
}

async function tipOf(mirror: Mirror, remote: Remote, branch: string): Promise<Revision> {
  const commit = await mirror.remoteTip(remote, branch);
  if (!commit) {
    throw new UserError({ cause: `The branch \`${branch}\` has no commit.`, remedy: "Push one, then ask again." });
  }
  await mirror.fetch(async () => remote, [commit]);
  return mirror.revision(commit);
}
