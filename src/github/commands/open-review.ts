// How `retry`, `fix` and the Re-run of its check take up a review that has not passed.

import type { PlannedTask } from "../../orchestrator/core/model/plan.ts";
import { hasObjections, repairable, repairTask } from "../../orchestrator/core/review.ts";
import { type PullReview, pullReview, reviewHistory } from "../pull-review.ts";
import { readFrozenRequest } from "../request/freeze.ts";
import type { GitHubServices } from "../services.ts";
import type { CommandContext, CommandResult } from "./context.ts";
import { launch, type RunStart, readRunStart } from "./launch.ts";
import { withNews } from "./run.ts";

/** Null when there is no review to repeat, or the settings now forbid one. */
export function findReview({ lineage, start, policy }: RunStart): PullReview | null {
  return policy.review?.when === "never" ? null : pullReview(lineage, start.commit);
}

/** Repairs what the head's review found, or else has the head reviewed. Null when it has a review that passed. */
export async function takeUpReview(
  services: GitHubServices,
  command: CommandContext,
  runStart: RunStart,
): Promise<CommandResult | null> {
  const found = findReview(runStart);
  if (!found || (found.isCurrent && !hasObjections(found.review))) return null;
  const repair = findFindingsRepair(runStart);
  return reviewAgain(services, command, runStart, found, repair ? [repair] : []);
}

export async function rerunReview(services: GitHubServices, command: CommandContext): Promise<CommandResult> {
  const runStart = await readRunStart(services, command);
  const found = findReview(runStart);
  if (!found) return { answer: "There is no review to run again: the settings say `review: never`." };
  return reviewAgain(services, command, runStart, found, []);
}

/** Only for a verdict on the head: after a person's push, what it found may be fixed already. */
export function findFindingsRepair(runStart: RunStart): PlannedTask | null {
  const [found, history] = [findReview(runStart), reviewHistory(runStart.lineage)];
  if (!found?.isCurrent || !history) return null;
  const takenIds = runStart.lineage.tasks.map(({ id }) => id);
  return repairTask(repairable(found.review, history.absent), history.files, takenIds);
}

/** Starts a run on the reviewed run's request. It ends with a review, even if it has no task. */
async function reviewAgain(
  services: GitHubServices,
  command: CommandContext,
  runStart: RunStart,
  { run }: PullReview,
  tasks: PlannedTask[],
): Promise<CommandResult> {
  return launch(services, command, runStart, {
    command: "retry",
    frozen: await withNews(services, command, runStart, await readFrozenRequest(services.store.blobs, run)),
    plan: { tasks },
    authorCanWrite: run.spec.authorCanWrite,
    approvedBy: run.approval.status === "approved" ? run.approval.by : null,
  });
}
