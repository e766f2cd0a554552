import { UserError } from "../../errors.ts";
import type { NewRun } from "../../orchestrator/driver/ports.ts";
import { newRunId } from "../../orchestrator/driver/run-id.ts";
import type { Revision } from "../../orchestrator/model/values.ts";
import { runStatus } from "../../orchestrator/views.ts";
import type { Mirror, Remote } from "../../runner/git/mirror.ts";
import type { Tables } from "../../store/store.ts";
import { type Lineage, readLineage } from "../lineage.ts";
import { checkBranchRules } from "../publish/rules.ts";
import type { Frozen } from "../request/draft.ts";
import type { Target, Thread } from "../target.ts";
import { ifWithdrawn } from "./answers.ts";
import { keyOf, markHandled, noteTrigger, predates } from "./memory.ts";
import type { Order, Reply } from "./order.ts";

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

export interface Launch extends Pick<NewRun, "command" | "plan" | "authorCanWrite"> {
  frozen: Frozen;
  approvedBy?: string | null;
  parent?: string;
  threads?: Thread[];
}

/** Starts the run, in the same transaction that marks its trigger as handled. */
export async function launch(order: Order, ground: Ground, asked: Launch): Promise<Reply> {
  const { runs, api, trigger, place, repository } = order;
  const { mirror: _, lineage, ...footing } = ground;
  const { frozen, threads = [], ...terms } = asked;
  const { id, branch } = ground;
  refusePastLimit(order);
  if (terms.command !== "regate" && terms.command !== "apply") {
    await checkBranchRules(order, api, { run: id, branch, isNew: !place.pull });
  }
  const run: NewRun = {
    approvedBy: null,
    parent: lineage.runs.at(-1)?.state.id ?? null,
    ...terms,
    ...footing,
    forge: "github",
    repository,
    issue: place.issue,
    pull: place.pull?.number ?? null,
    by: trigger.sender,
    request: frozen.request,
    bundles: [],
    takenIds: lineage.tasks.map((task) => task.id),
    target: { ...trigger.address, number: trigger.number, threads } satisfies Target,
    exclusive: place.key,
  };
  async function alongside(tables: Tables): Promise<void> {
    for (const image of frozen.images) await tables.blobs.put(id, "work", image);
    await noteTrigger(tables, id, trigger);
    await markHandled(tables, trigger);
  }

  // An issue and its pull request have a queue each, so a `cancel` on the other may have come while this was prepared.
  const withdrawn = await ifWithdrawn(order);
  if (withdrawn) return withdrawn;
  if (await runs.start(run, alongside)) return "done";
  // Only now, when the new run is known to be sound, does the one that awaits approval give way.
  const holder = place.active && (await runs.state(place.active.id));
  if (!holder || order.command.timing !== "replacing" || runStatus(holder) !== "awaiting-approval") return "waits";
  if (await predates(order, holder.id)) return { answer: "A later command has already taken the place of this one." };
  const data = { by: trigger.sender, reason: `Run \`${id}\` takes its place.` };
  await runs.submit(holder.id, { type: "cancel.requested", data });
  return (await runs.start(run, alongside)) ? "done" : "waits";
}

function refusePastLimit({ settings, repository, place }: Order): void {
  const { runsPerIssue } = settings.grants(repository).limits;
  if (place.rows.length < runsPerIssue) return;
  throw new UserError({
    cause: `This ${place.issue ? "issue" : "pull request"} has had the most runs that the operator allows: ${runsPerIssue}.`,
    remedy: "Open a new issue, or ask the operator to raise `limits.runsPerIssue`.",
  });
}

async function tipOf(mirror: Mirror, remote: Remote, branch: string): Promise<Revision> {
  const commit = await mirror.remoteTip(remote, branch);
  if (!commit) {
    throw new UserError({ cause: `The branch \`${branch}\` has no commit.`, remedy: "Push one, then ask again." });
  }
  await mirror.fetch(async () => remote, [commit]);
  return mirror.revision(commit);
}
