import type { PlannedTask } from "../../orchestrator/core/model/plan.ts";
import { mergedCommit } from "../../orchestrator/core/views.ts";
import { UserError } from "../../util/errors.ts";
import type { Lineage, PullTask } from "../lineage.ts";
import { code } from "../messages/safe.ts";
import { orchestrate } from "../messages/words.ts";
import { type Ground, readGround } from "../orders/ground.ts";
import { launch } from "../orders/launch.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { requirePull } from "../orders/place.ts";
import { frozenRequestOf } from "../request/freeze.ts";
import { closure, namedTask, needs } from "./tasks.ts";

export const drop: TypedCommand = {
  name: "drop",
  takes: "TASK",
  hasOptions: false,
  summary: "Takes a task and its dependants out of the pull request, with new commits.",
  timing: "in-turn",
  async act(order: Order): Promise<Reply> {
    requirePull(order);
    const ground = await readGround(order);
    const { lineage } = ground;
    const named = namedTask(lineage, order.task ?? "");
    if (named.status === "dropped") return { answer: `${code(named.id)} has already been dropped.` };

    const leaving = closure([named], lineage.tasks, needs)
      .filter(({ status }) => status !== "dropped")
      .sort((a, b) => placeOf(lineage, b) - placeOf(lineage, a));
    const tasks: PlannedTask[] = [];
    for (const task of leaving) {
      const { id, title, files } = task.planned.task.outline;
      const origin = { kind: "drop", undo: await undoOf(ground, task) } as const;
      tasks.push({ id, title, files, needs: tasks.slice(-1).map((last) => last.id), origin });
    }
    const { run } = named.planned;
    const frozen = await frozenRequestOf(order.store.blobs, run);
    return launch(order, ground, {
      command: "drop",
      frozen,
      plan: { tasks },
      authorCanWrite: run.terms.authorCanWrite,
    });
  },
};

/** Commits are undone newest first. A task with none goes last, so that it stays if a commit cannot be undone. */
function placeOf({ runs }: Lineage, { run, task }: PullTask): number {
  return task.landing ? runs.findIndex(({ state }) => state.id === run.id) * 1e6 + task.landing.order : -1;
}

async function undoOf({ mirror, start }: Ground, task: PullTask): Promise<{ from: string; to: string } | null> {
  const { id, landed } = task;
  if (!landed) return null;
  const remedy = `Comment ${orchestrate("<instructions>")} to have an agent take the work out.`;
  if (mergedCommit(task.task.outline)) {
    throw new UserError({
      cause: `\`${id}\` merged the base, so undoing it would undo other people's commits.`,
      remedy,
    });
  }
  if (!(await mirror.has(landed.commit)) || !(await mirror.isAncestor(landed.commit, start.commit))) {
    throw new UserError({ cause: `The branch was rewritten, and no longer has the commit of \`${id}\`.`, remedy });
  }
  return { from: landed.commit, to: landed.parent };
}
