import type { RunState } from "../../orchestrator/core/model/state.ts";
import { missingTasks } from "../lineage.ts";
import { code } from "../messages/safe.ts";
import { lineageOf, readGround } from "../orders/ground.ts";
import { launch } from "../orders/launch.ts";
import type { Command, Order, Reply } from "../orders/order.ts";
import { requirePull } from "../orders/place.ts";
import { frozenRequestOf } from "../request/freeze.ts";
import { drop } from "./drop.ts";
import { retry } from "./retry.ts";

/** A check's Retry and Drop buttons, and GitHub's own Re-run. */
export const button: Command = {
  timing: "in-turn",
  // Two clicks are two webhooks. A task's own check shows whether it has run since, but "Re-run all" names no check.
  isDoneBy: ({ terms }: RunState, { trigger }: Order): boolean =>
    trigger.kind === "button" && !trigger.check?.task && ["retry", "regate"].includes(terms.command),
  async act(order: Order): Promise<Reply> {
    if (order.trigger.kind !== "button") throw new Error("No button was pressed.");
    const { press, check } = order.trigger;
    const lineage = await lineageOf(order, requirePull(order).branch);
    const task = lineage.tasks.find(({ id }) => id === check?.task);
    const placeOf = (run: string): number => lineage.runs.findIndex(({ state }) => state.id === run);
    if (press === "drop") return drop.act({ ...order, task: check?.task ?? "" });
    if (check && task && placeOf(check.run) < placeOf(task.run.id)) {
      return { answer: `${code(task.id)} has run since that check, and ended ${task.status}. Use its newest check.` };
    }
    const missing = missingTasks(lineage);
    const isRetry = press === "retry" || (check ? task && missing.includes(task) : missing.length > 0);
    if (isRetry) return retry.act({ ...order, task: check?.task ?? null });

    const last = lineage.runs.at(-1)?.state;
    if (!last) return "done";
    const frozen = await frozenRequestOf(order.store.blobs, last);
    const { authorCanWrite } = last.terms;
    return launch(order, await readGround(order), { command: "regate", frozen, plan: { tasks: [] }, authorCanWrite });
  },
};
