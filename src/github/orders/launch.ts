import { runStatus } from "../../orchestrator/core/views.ts";
import type { NewRun } from "../../orchestrator/runtime/ports.ts";
import type { Tables } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { checkBranchRules } from "../publish/rules.ts";
import type { Frozen } from "../request/draft.ts";
import type { Target, Thread } from "../target.ts";
import { ifWithdrawn } from "./answers.ts";
import type { Ground } from "./ground.ts";
import { markHandled } from "./handled.ts";
import type { Order, Reply } from "./order.ts";
import { noteTrigger, predates } from "./sequence.ts";

interface Launch extends Pick<NewRun, "command" | "plan" | "authorCanWrite"> {
  frozen: Frozen;
  approvedBy?: string | null;
  parent?: string;
  threads?: Thread[];
}

/** Starts the run, in the same transaction that marks its trigger as handled. */
export async function launch(order: Order, ground: Ground, asked: Launch): Promise<Reply> {
  const { runs, api, trigger, place, repository } = order;
  const { mirror: _, lineage, ...where } = ground;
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
    ...where,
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
