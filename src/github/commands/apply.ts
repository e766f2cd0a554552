import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { newRunId } from "../../orchestrator/runtime/run-id.ts";
import type { RunRow } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";
import { orchestrate } from "../messages/words.ts";
import { ifWithdrawn, waitBehind } from "../orders/answers.ts";
import { readGround } from "../orders/ground.ts";
import { launch } from "../orders/launch.ts";
import type { Order, Reply } from "../orders/order.ts";
import { shownComment } from "../orders/shown.ts";
import { frozenRequestOf } from "../request/freeze.ts";

/** `approve TASK`: applies the infrastructure plan that the task saved, once. */
export async function apply(order: Order, taskId: string): Promise<Reply> {
  const { store, availableAgents: roster, trigger, place } = order;
  const { row, run, task, artifact, agent } = await savedPlan(order, taskId);
  const name = quoted(task.outline.id);
  const planAgain = `Plan again with ${orchestrate("<instructions>")}.`;
  if (!roster.agents.find(agent)?.configured.settings.apply) {
    throw new UserError({
      cause: `The operator lets \`${agent}\` plan, but not apply.`,
      remedy: "Apply the change yourself, or ask the operator to set `apply: true` on that agent.",
    });
  }
  // Every approval of one saved plan leads to the same id, which the store takes only once.
  const id = newRunId(new Date(run.now), `${run.id}:${task.outline.id}:${artifact}`);
  if (await store.runs.get(id)) {
    throw new UserError({
      cause: `The plan of ${name} went to run \`${id}\`, and is never applied twice.`,
      remedy: planAgain,
    });
  }
  if (!(await shownComment(order, row, "result"))) {
    throw new UserError({
      cause: `This was written before the plan of ${name} was shown, so it approves nothing.`,
      remedy: `Read the plan, then comment ${orchestrate(`approve ${task.outline.id}`)} again.`,
    });
  }
  if (!(await store.blobs.get(artifact)))
    throw new UserError({ cause: `The plan of ${name} has expired.`, remedy: planAgain });
  if (place.active) return (await ifWithdrawn(order)) ?? waitBehind(order, place.active);

  const ground = await readGround(order, row.branch);
  const { title, files } = task.outline;
  const origin = { kind: "apply", artifact } as const;
  return launch(
    order,
    { ...ground, id },
    {
      command: "apply",
      frozen: await frozenRequestOf(store.blobs, run),
      plan: { tasks: [{ id: task.outline.id, title, files, needs: [], agent, origin }] },
      authorCanWrite: run.terms.authorCanWrite,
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

/** The newest that a task of this id saved. */
async function savedPlan({ runs, place }: Order, id: string): Promise<SavedPlan> {
  const rows = place.rows.filter(
    ({ branch, status }) => status !== "cancelled" && branch === (place.pull?.branch ?? branch),
  );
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
