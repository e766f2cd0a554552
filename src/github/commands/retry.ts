import { Plan, type PlannedTask } from "../../orchestrator/core/model/plan.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { requestedTasks } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import type { RunRow, Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { unique } from "../../util/lists.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import { type Lineage, missingTasks, type PullTask } from "../lineage.ts";
import { code } from "../messages/safe.ts";
import { orchestrate } from "../messages/words.ts";
import { lineageOf, readGround } from "../orders/ground.ts";
import { markHandled } from "../orders/handled.ts";
import { launch } from "../orders/launch.ts";
import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { republish } from "../publish/publisher.ts";
import { requestForRetry } from "../request/for-retry.ts";
import { frozenRequestOf } from "../request/freeze.ts";
import { type Thread, targetOf } from "../target.ts";
import { closure, namedTask, needs } from "./tasks.ts";

export const retry: TypedCommand = {
  name: "retry",
  takes: "[TASK]",
  hasOptions: true,
  summary: "Runs failed and skipped tasks again, or publishes work that GitHub refused.",
  synonyms: ["rerun", "resume"],
  timing: "in-turn",
  async act(order: Order): Promise<Reply> {
    const { runs, place, task } = order;
    const ended = place.rows.filter(({ status }) => status !== "cancelled");
    const branch = place.pull?.branch ?? ended[0]?.branch;
    const rows = ended.filter((row) => row.branch === branch);
    const nothing = `There is nothing to retry. ${orchestrate(place.pull ? "<instructions>" : "")} starts new work.`;
    if (!branch || !rows[0]) return { answer: nothing };
    if (task) await refuseStrayWord(order, rows, task);
    if ((!task || !place.pull) && (await publishAgain(order, rows))) return "done";

    const lineage = await lineageOf(order, branch);
    if (!place.pull && lineage.runs.some(({ delivery }) => delivery.head)) {
      throw new UserError({
        cause: "This issue's pull request is closed.",
        remedy: `Reopen it, or start anew with ${orchestrate()}.`,
      });
    }
    const newest = await runs.state(rows[0].id);
    if (!task && !newest.plan) return planAgain(order, rows[0], newest);
    const named = task ? namedTask(lineage, task) : null;
    const tasks = tasksToRetry(lineage, named);
    if (tasks.length > 0) return retryTasks(order, branch, tasks);
    return { answer: named ? `${code(named.id)} ended ${named.status}, and is not one to retry.` : nothing };
  },
};

/** It asks the runs themselves, since work that GitHub refused is in no lineage yet. */
async function refuseStrayWord({ runs }: Order, rows: RunRow[], word: string): Promise<void> {
  const states = await Promise.all(rows.map(({ id }) => runs.state(id)));
  const known = unique(states.flatMap(requestedTasks).map(({ outline }) => outline.id));
  if (known.some((id) => id.toLowerCase() === word.toLowerCase())) return;
  throw new UserError({
    cause: `There is no task ${quoted(word)}.`,
    remedy:
      `${known.length > 0 ? suggestion(word, known) : ""} ${orchestrate("retry")} alone takes up all that is left.`.trim(),
  });
}

async function publishAgain({ store, trigger }: Order, newestFirst: RunRow[]): Promise<boolean> {
  return store.transaction(async (tables) => {
    const sent: boolean[] = [];
    for (const row of newestFirst.toReversed()) sent.push(await republish(tables, row));
    if (sent.includes(true)) await markHandled(tables, trigger);
    return sent.includes(true);
  });
}

/** A run that ended before it had a plan starts over, from the same frozen request. */
async function planAgain(order: Order, row: RunRow, run: RunState): Promise<Reply> {
  const { command, authorCanWrite } = run.terms;
  const ground = await readGround(withChoiceOf(run, order), row.branch);
  const frozen = await frozenRequestOf(order.store.blobs, run);
  const { threads } = targetOf(row);
  return launch(order, ground, { command, frozen, plan: null, authorCanWrite, parent: run.id, threads });
}

/** One task brings along the missing ones that it needs, and those that only waited for it. */
function tasksToRetry(lineage: Lineage, named: PullTask | null): PullTask[] {
  const missing = missingTasks(lineage).filter(({ task }) => task.outline.origin?.kind !== "apply");
  const others = missing.filter(({ task }) => !task.end?.held);
  const withNeeds = named && closure([named], missing, (need, task) => others.includes(need) && needs(task, need));
  const wanted = withNeeds ? closure(withNeeds, missing, needs) : others;
  // A task cannot run while one that it needs stays missing.
  const left = missing.filter((task) => !wanted.includes(task));
  const blocked = closure(left, missing, needs);
  return wanted.filter((task) => !blocked.includes(task));
}

async function retryTasks(order: Order, branch: string, tasks: PullTask[]): Promise<Reply> {
  const { store, place } = order;
  const planners = unique(tasks.map(({ planned }) => planned.run));
  const newest = planners.reduce((one, other) => (other.startedAt > one.startedAt ? other : one));
  const ground = await readGround(withChoiceOf(newest, order), branch);
  const approvers = planners.map(({ approval }) => (approval.status === "approved" ? approval.by : null));
  const threads: Thread[] = place.rows
    .filter(({ id }) => planners.some((run) => run.id === id))
    .flatMap((row) => targetOf(row).threads);
  return launch(order, ground, {
    command: "retry",
    frozen: await requestForRetry(store, newest, planners, tasks),
    plan: { tasks: await Promise.all(tasks.map((task) => plannedAs(store, task))) },
    authorCanWrite: planners.every(({ terms }) => terms.authorCanWrite),
    approvedBy: approvers.includes(null) ? null : approvers.at(-1),
    threads,
  });
}

/** Without `--agent`, whoever was chosen by hand last time is chosen again. */
function withChoiceOf({ terms }: RunState, order: Order): Order {
  return order.options.agent ? order : { ...order, options: { ...terms.policy.routing.command, ...order.options } };
}

async function plannedAs({ blobs }: Store, { id, planned: { run, task } }: PullTask): Promise<PlannedTask> {
  const plan = run.plan && (await readJsonBlob(blobs, run.plan.digest, Plan));
  const { origin, ...planned } = plan?.tasks.find((each) => each.id === id) ?? task.outline;
  return origin?.kind === "resolve" ? { ...planned, origin } : planned;
}
