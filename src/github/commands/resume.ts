// `retry` after `cancel`: what had landed is carried onto the current head, and agents do the rest.

import { Plan, type PlannedTask } from "../../orchestrator/core/model/plan.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { canResume, requestedTasks } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import { UserError } from "../../util/errors.ts";
import { foldLineage } from "../lineage.ts";
import { orchestrate } from "../messages/phrases.ts";
import { deliveredAt, recordCarry } from "../publication.ts";
import { carriedTasks } from "../publish/push.ts";
import { readFrozenRequest } from "../request/freeze.ts";
import type { GitHubServices } from "../services.ts";
import { parseTarget } from "../target.ts";
import type { CommandContext, CommandResult } from "./context.ts";
import { launch, readRunStart } from "./launch.ts";
import { withNews } from "./run.ts";

/** The newest run, if it was cancelled with work that `retry` can take up. */
export async function findCancelledRun({ runs }: GitHubServices, { issue }: CommandContext): Promise<RunState | null> {
  const [newest] = issue.rows;
  const run = newest && (await runs.state(newest.id));
  return run && canResume(run) && run.spec.pull === (issue.pull?.number ?? null) ? run : null;
}

export async function resume(services: GitHubServices, command: CommandContext, run: RunState): Promise<CommandResult> {
  const { blobs } = services.store;
  const bundles = await readBundles(blobs, run);
  const plan = run.plan ? await readJsonBlob(blobs, run.plan.digest, Plan) : { tasks: [] };
  const current = await readRunStart(services, command, run.spec.branch);
  // The new run inherits from the cancelled one as it would from one that was published.
  const asIfPublished = { state: { ...run, outcome: null }, publication: deliveredAt(run.tip.commit) };
  const runStart = { ...current, lineage: foldLineage([...current.lineage.runs, asIfPublished]) };
  const [row] = command.issue.rows;
  return launch(services, command, runStart, {
    command: "retry",
    frozen: await withNews(services, command, current, await readFrozenRequest(blobs, run)),
    plan: { ...plan, tasks: resumedTasks(run, plan.tasks) },
    authorCanWrite: run.spec.authorCanWrite,
    approvedBy: run.approval.status === "approved" ? run.approval.by : null,
    threads: row ? parseTarget(row).threads : [],
    bundles: run.bundles,
    async alongside(tables) {
      // The cancelled run's hold on them expires.
      for (const bundle of bundles) await tables.blobs.put(runStart.id, "work", bundle);
      await recordCarry(tables, run.id, runStart.id);
    },
  });
}

async function readBundles(blobs: BlobTable, run: RunState): Promise<Buffer[]> {
  const bundles: Buffer[] = [];
  for (const digest of run.bundles) {
    const bundle = await blobs.get(digest);
    if (!bundle) {
      throw new UserError({
        cause: `The work of run \`${run.id}\`, which was cancelled, has expired.`,
        remedy: `Ask for it again with ${orchestrate(run.spec.pull === null ? "" : "<instructions>")}.`,
      });
    }
    bundles.push(bundle);
  }
  return bundles;
}

/** What landed comes first. A merge of the base and a review's repair are left for the new run to decide on. */
function resumedTasks(run: RunState, planned: PlannedTask[]): PlannedTask[] {
  const carried = carriedTasks(run, planned).filter(({ origin }) => origin?.kind !== "base");
  const rest = requestedTasks(run)
    .filter(({ landing, end }) => !landing && end?.status !== "no-change" && end?.status !== "dropped")
    .filter(({ outline }) => outline.origin || !outline.repairsReview)
    .map(({ outline }) => ({ ...planned.find(({ id }) => id === outline.id), ...outline }));
  return [...carried, ...rest];
}
