import type { Round } from "../../orchestrator/model/gate.ts";
import { persist } from "../api/faults.ts";
import type { PullTask } from "../lineage.ts";
import { type CheckText, headCheck, taskCheck } from "../text/checks.ts";
import { failedSetup } from "../text/failure.ts";
import { roundOf } from "../text/gates.ts";
import type { Head } from "../text/head.ts";
import { paragraphs } from "../text/safe.ts";
import { annotate } from "./annotations.ts";
import { buttons, checkName, externalId } from "./check-ids.ts";
import type { Context } from "./context.ts";
import { offerOf } from "./offers.ts";

interface Check {
  task: PullTask | null;
  round: Round | null;
  text(): Promise<CheckText>;
}

/** GitHub takes this many in one request, and appends those of a second, so that a repeat would double them. */
const MAX_ANNOTATIONS = 50;

/** Each check is made whole and completed by one request, so that none is ever left in progress. */
export async function ensureChecks(context: Context, head: Head): Promise<void> {
  const { api, run, read } = context;
  if (!head.round && !failedSetup(run)) return;
  const checks: Check[] = [
    ...head.lineage.tasks.map((task) => ({
      task,
      round: task.status === "failed" ? roundOf(task.task) : null,
      text: async (): Promise<CheckText> => taskCheck(task, await offerOf(context, task), read),
    })),
    { task: null, round: head.round, text: (): Promise<CheckText> => headCheck(head, read) },
  ];
  await persist(async () => {
    const posted = await api.octokit.paginate(api.octokit.rest.checks.listForRef, {
      ...api.name,
      ref: head.commit,
      app_id: (await api.identity()).appId,
      filter: "all",
      per_page: 100,
    });
    for (const check of checks) {
      const id = externalId({ run: run.id, task: check.task?.id ?? null });
      if (!posted.some(({ external_id }) => external_id === id)) await post(context, head, check, id);
    }
  }, api.signal);
}

async function post(context: Context, head: Head, check: Check, id: string): Promise<void> {
  const { api, url } = context;
  const { conclusion, title, summary, text } = await check.text();
  const annotations = check.round ? await annotate(context, check.task?.run ?? head.run, check.round) : [];
  const cut = annotations.length > MAX_ANNOTATIONS && `Only ${MAX_ANNOTATIONS} of its failures are annotated.`;
  await api.octokit.rest.checks.create({
    ...api.name,
    name: checkName(check.task?.id ?? null),
    head_sha: head.commit,
    external_id: id,
    ...(url && { details_url: url }),
    status: "completed",
    conclusion,
    output: {
      title,
      summary: paragraphs(summary, cut),
      ...(text && { text }),
      annotations: annotations.slice(0, MAX_ANNOTATIONS),
    },
    actions: check.task ? buttonsOf(check.task) : [],
  });
}

function buttonsOf({ status }: PullTask): { label: string; description: string; identifier: string }[] {
  const retry = { label: "Retry", description: "Run this task again", identifier: buttons.retry };
  const drop = { label: "Drop", description: "Take out this task and its dependants", identifier: buttons.drop };
  if (status === "dropped") return [];
  return status === "landed" || status === "no-change" ? [drop] : [retry, drop];
}
