import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { newRunId } from "../../orchestrator/runtime/runs.ts";
import { readBlob, readRunRow } from "../../orchestrator/runtime/stored-runs.ts";
import type { RunRow } from "../../store/tables/runs.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";
import { orchestrate } from "../messages/phrases.ts";
import { planComment } from "../messages/plan.ts";
import { readFrozenRequest } from "../request/freeze.ts";
import type { GitHubServices } from "../services.ts";
import {
  type CommandContext,
  type CommandResult,
  type CommentCommand,
  type IssueState,
  isDiscarded,
} from "./context.ts";
import { launch, readRunStart } from "./launch.ts";
import { checkWithdrawn, findCommentSeenBySender, queueBehind } from "./ordering.ts";

export const approve: CommentCommand = {
  name: "approve",
  takes: "[TASK]",
  hasOptions: false,
  summary: "Starts the plan that was shown. With a task, it applies that task's saved infrastructure plan.",
  synonyms: ["lgtm"],
  timing: "immediate",
  execute: (services: GitHubServices, command: CommandContext): Promise<CommandResult> =>
    command.args.task ? applySavedPlan(services, command, command.args.task) : approvePlan(services, command),
};

async function approvePlan({ store, runs }: GitHubServices, command: CommandContext): Promise<CommandResult> {
  const run = command.issue.activeRun;
  if (run?.approval.status === "approved") return "done";
  if (!run?.plan || run.approval.status !== "waiting" || run.halt) {
    return {
      answer: `No plan awaits approval. ${orchestrate(run ? "status" : "plan")} ${run ? "shows the run" : "makes one"}.`,
    };
  }
  const shown = await findCommentSeenBySender(command, await readRunRow(store, run.id), "plan");
  if (!shown) {
    throw new UserError({
      cause: "This was written before the plan was shown, so it approves nothing.",
      remedy: `Read the plan, then comment ${orchestrate("approve")} again.`,
    });
  }
  const expected = await planComment(run, async (digest) => (await readBlob(store.blobs, digest)).toString());
  if (shown.updated_at !== shown.created_at && !shown.body?.includes(expected)) {
    throw new UserError({
      cause: "The plan's comment was edited, so it no longer shows what would start.",
      remedy: `Paste the plan that you want, as a \`divisi-plan\` block, into a new ${orchestrate()} comment.`,
    });
  }
  const data = { by: command.trigger.sender, request: run.spec.request, plan: run.plan.digest };
  await runs.submit(run.id, { type: "plan.approved", data });
  return "done";
}

/** `approve TASK`: applies the infrastructure plan that the task saved, once. */
async function applySavedPlan(
  services: GitHubServices,
  command: CommandContext,
  taskId: string,
): Promise<CommandResult> {
  const { store, availableAgents } = services;
  const { trigger, issue } = command;
  const { row, run, task, artifact, agent } = await findSavedPlan(services, issue, taskId);
  const name = quoted(task.outline.id);
  const planAgain = `Plan again with ${orchestrate("<instructions>")}.`;
  if (!availableAgents.agents.find(agent)?.configured.settings.apply) {
    throw new UserError({
      cause: `The operator lets \`${agent}\` plan, but not apply.`,
      remedy: "Apply the change yourself, or ask the operator to set `apply: true` on that agent.",
    });
  }
  // Every approval of one saved plan gives the same run id, which the store accepts only once.
  const id = newRunId(new Date(run.now), `${run.id}:${task.outline.id}:${artifact}`);
  if (await store.runs.get(id)) {
    throw new UserError({
      cause: `The plan of ${name} went to run \`${id}\`, and is never applied twice.`,
      remedy: planAgain,
    });
  }
  if (!(await findCommentSeenBySender(command, row, "result"))) {
    throw new UserError({
      cause: `This was written before the plan of ${name} was shown, so it approves nothing.`,
      remedy: `Read the plan, then comment ${orchestrate(`approve ${task.outline.id}`)} again.`,
    });
  }
  if (!(await store.blobs.get(artifact)))
    throw new UserError({ cause: `The plan of ${name} has expired.`, remedy: planAgain });
  if (issue.activeRun) return (await checkWithdrawn(store, command)) ?? queueBehind(command, issue.activeRun);

  const runStart = await readRunStart(services, command, row.branch);
  const { title, files } = task.outline;
  const origin = { kind: "apply", artifact } as const;
  return launch(
    services,
    command,
    { ...runStart, id },
    {
      command: "apply",
      frozen: await readFrozenRequest(store.blobs, run),
      plan: { tasks: [{ id: task.outline.id, title, files, needs: [], agent, origin }] },
      authorCanWrite: run.spec.authorCanWrite,
      approvedBy: trigger.sender,
      parent: run.id,
    },
  );
}

interface SavedPlan {
  row: RunRow;
  run: RunState;
  task: Task;
  artifact: string;
  agent: string;
}

/** The newest infrastructure plan that a task with this id saved. */
async function findSavedPlan({ runs }: GitHubServices, issue: IssueState, id: string): Promise<SavedPlan> {
  const rows = issue.rows.filter((row) => !isDiscarded(row) && row.branch === (issue.pull?.branch ?? row.branch));
  for (const row of rows) {
    const run = await runs.state(row.id);
    const task = run.tasks.find(({ outline }) => outline.id.toLowerCase() === id.toLowerCase());
    if (!task || task.outline.origin?.kind === "apply") continue;
    const attempt = decisiveAttempt(task);
    const artifact = attempt?.report?.outcome?.artifact;
    if (attempt && artifact) return { row, run, task, artifact, agent: attempt.route.agent };
    break;
  }
  throw new UserError({
    cause: `No task ${quoted(id)} has saved an infrastructure plan.`,
    remedy: `To start a plan that awaits approval, comment ${orchestrate("approve")} alone.`,
  });
}
