import type { PlannedTask } from "../../orchestrator/core/model/plan.ts";
import { present } from "../../util/lists.ts";
import { missingTasks } from "../lineage.ts";
import { orchestrate } from "../messages/words.ts";
import { type Ground, readGround } from "../orders/ground.ts";
import { launch } from "../orders/launch.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { requirePull } from "../orders/place.ts";
import { readCommandComment } from "../request/freeze.ts";
import { checksRepair } from "./repairs/checks.ts";
import { conflictRepair } from "./repairs/conflicts.ts";
import { reviewRepair } from "./repairs/review.ts";
import { openRequest } from "./run.ts";

export const fix: TypedCommand = {
  name: "fix",
  takes: "nothing",
  hasOptions: true,
  summary: "Repairs unresolved review threads, failing checks and conflicts with the base.",
  mayStartSentence: true,
  timing: "in-turn",
  async act(order: Order): Promise<Reply> {
    requirePull(order);
    const ground = await readGround(order);
    const nothing = "There is nothing to fix: no open review thread, no failing check and no conflict.";
    const hint =
      missingTasks(ground.lineage).length > 0 ? ` ${orchestrate("retry")} runs the missing tasks again.` : "";
    return (await repair(order, ground, "fix")) ?? { answer: nothing + hint };
  },
};

/** What is wrong says what the tasks are, so no planner is paid. Null when nothing is wrong. */
export async function repair(order: Order, ground: Ground, command: "fix" | "auto-fix"): Promise<Reply | null> {
  const { trigger } = order;
  const { draft, title, body, authorCanWrite } = await openRequest(order, ground);
  const said = trigger.kind === "comment" ? readCommandComment(order, trigger, draft, order.instructions) : null;
  const review = await reviewRepair(order, ground, draft, Boolean(said?.before || said?.instructions));
  const found = [await conflictRepair(ground), await checksRepair(order, ground, draft), review?.task];
  const tasks: PlannedTask[] = [];
  for (const task of present(found)) {
    // They may all touch the same files, so they run one after the other. Only a conflict holds the others back.
    const needs = tasks.filter(({ origin }) => origin).map(({ id }) => id);
    tasks.push({ ...task, needs });
  }
  if (tasks.length === 0) return null;

  const frozen = await draft.freeze({ title, body, instructions: said?.instructions ?? "" });
  return launch(order, ground, { command, frozen, plan: { tasks }, authorCanWrite, threads: review?.threads });
}
