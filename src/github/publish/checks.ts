import { type CheckContent, type CheckRun, ensureCheckRuns } from "../api/check-runs.ts";
import type { PullTask } from "../lineage.ts";
import { headCheck, taskCheck } from "../messages/checks.ts";
import { failedSetup } from "../messages/failure.ts";
import { roundOf } from "../messages/gates.ts";
import type { Head } from "../messages/head.ts";
import { lineFailures } from "./annotations.ts";
import { buttons, checkName, externalId } from "./check-ids.ts";
import type { Context } from "./context.ts";
import { offerOf } from "./offers.ts";

/** One check for each task of the pull request, and one for the head as a whole. */
export async function ensureChecks(context: Context, head: Head): Promise<void> {
  const { api, run, read, url } = context;
  if (!head.round && !failedSetup(run)) return;
  const checkOf = (task: string | null, content: CheckRun["content"]): CheckRun => ({
    name: checkName(task),
    externalId: externalId({ run: run.id, task }),
    content,
  });
  const ofTasks = head.lineage.tasks.map((task) =>
    checkOf(task.id, async () => ({
      ...(await taskCheck(task, await offerOf(context, task), read)),
      failures: task.status === "failed" ? await lineFailures(context, task.run, roundOf(task.task)) : [],
      buttons: buttonsOf(task),
      url,
    })),
  );
  const ofHead = checkOf(null, async () => ({
    ...(await headCheck(head, read)),
    failures: await lineFailures(context, run, head.round),
    url,
  }));
  await ensureCheckRuns(api, head.commit, [...ofTasks, ofHead]);
}

function buttonsOf({ status }: PullTask): CheckContent["buttons"] {
  const retry = { label: "Retry", description: "Run this task again", identifier: buttons.retry };
  const drop = { label: "Drop", description: "Take out this task and its dependants", identifier: buttons.drop };
  if (status === "dropped") return [];
  return status === "landed" || status === "no-change" ? [drop] : [retry, drop];
}
