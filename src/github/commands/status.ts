import type { RunState } from "../../orchestrator/core/model/state.ts";
import { requestedTasks, taskStatus } from "../../orchestrator/core/views.ts";
import { present, unique } from "../../util/lists.ts";
import { paragraphs, plural } from "../../util/text.ts";
import { readDelivery } from "../delivery.ts";
import { bullets, code } from "../messages/safe.ts";
import { waitsOf } from "../messages/waits.ts";
import { names, orchestrate, statusLabel } from "../messages/words.ts";
import { lineageOf } from "../orders/ground.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { waitingOn } from "../orders/turns.ts";

export const status: TypedCommand = {
  name: "status",
  takes: "nothing",
  hasOptions: false,
  summary: "Says how the newest run stands.",
  timing: "at-once",
  async act(order: Order): Promise<Reply> {
    const { store, runs, place } = order;
    const [newest] = place.rows;
    if (!newest) return { answer: `There has been no run here. ${orchestrate()} starts one.` };
    const run = place.active ?? (await runs.state(newest.id));
    const waiting = await waitingOn(store, place.conversations);
    const tasks = grouped(tasksOf(run));
    const onPull = place.pull && grouped((await lineageOf(order, place.pull.branch)).tasks);
    const notes = present([
      ...waitsOf(run, await store.runners.live()),
      waiting.length > 0 && `Waiting for a turn: ${plural(waiting.length, "command")}.`,
      (await readDelivery(store, run.id))?.problem && `Publishing was refused; ${orchestrate("retry")} tries again.`,
      onPull && onPull !== tasks && `In #${place.pull?.number}: ${onPull}`,
    ]);
    const headline = `**Run ${code(run.id)}: ${statusLabel(run)}.**`;
    return { answer: paragraphs(`${headline} ${tasks}`.trim(), bullets(notes)) };
  },
};

function tasksOf(run: RunState): { id: string; status: string }[] {
  return requestedTasks(run).map((task) => ({ id: task.outline.id, status: taskStatus(run, task) }));
}

function grouped(tasks: { id: string; status: string }[]): string {
  const groups = unique(tasks.map((task) => task.status)).map(
    (word) => `${names(tasks.filter((task) => task.status === word).map(({ id }) => id))} ${word}`,
  );
  return groups.length > 0 ? `${groups.join("; ")}.` : "";
}
