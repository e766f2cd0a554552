import { baseMergeTask, type Origin, Plan, type PlannedTask } from "../../orchestrator/core/model/plan.ts";
import { Request } from "../../orchestrator/core/model/request.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Revision } from "../../orchestrator/core/model/values.ts";
import { landedTasks, mergedCommit, taskAgent, taskModel } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import { newRunId } from "../../orchestrator/runtime/run-id.ts";
import { type Delivery, updateDelivery } from "../delivery.ts";
import type { Context } from "./context.ts";

/**
 * Starts a child run that merges the landed work `onto` a newer head and gates it again, then merges `base` if that is
 * given. No agent is paid unless the work conflicts or fails there.
 */
export async function carry(context: Context, { onto, base }: { onto: Revision; base?: string }): Promise<Delivery> {
  const { run, row, runs, store } = context;
  const { rules: _, request, plan: __, ...terms } = run.terms;
  const planned = run.plan ? (await readJsonBlob(store.blobs, run.plan.digest, Plan)).tasks : [];
  const id = newRunId(new Date());
  let delivery: Delivery | undefined;
  await runs.start(
    {
      ...terms,
      id,
      command: "carry",
      parent: run.id,
      approvedBy: run.approval.status === "approved" ? run.approval.by : null,
      start: onto,
      bundles: run.bundles,
      request: await readJsonBlob(store.blobs, request, Request),
      plan: { tasks: carriedTasks(run, planned, base) },
      target: row.target,
      exclusive: row.exclusive,
    },
    async (tables) => {
      delivery = await updateDelivery(tables, run.id, { carriedBy: id });
    },
  );
  if (!delivery) throw new Error("The work must be carried onto a newer head, and another run is using the branch.");
  return delivery;
}

/** In the order in which they landed. A drop that made no commit goes along, since it stands or falls with the others. */
function carriedTasks(run: RunState, planned: PlannedTask[], base: string | undefined): PlannedTask[] {
  const tasks: PlannedTask[] = landedTasks(run)
    .filter(({ outline }) => !(base && outline.origin?.kind === "base"))
    .map((task) => ({
      ...planned.find(({ id }) => id === task.outline.id),
      ...task.outline,
      origin: originOf(run, task),
    }));
  tasks.push(
    ...run.tasks.filter(({ end, landing }) => end?.status === "dropped" && !landing).map(({ outline }) => outline),
  );
  if (!base) return tasks;
  return [...tasks, baseMergeTask(base)];
}

function originOf(run: RunState, task: ReturnType<typeof landedTasks>[number]): Origin {
  const { outline, landing } = task;
  if (outline.origin?.kind === "drop" || outline.origin?.kind === "base") return outline.origin;
  const merges = mergedCommit(outline);
  return {
    kind: "carry",
    from: landing.parent,
    to: landing.commit,
    agent: taskAgent(task),
    model: taskModel(run, task),
    ...(merges && { merges }),
  };
}
