import type { Lease } from "../../store/queue.ts";
import type { RunRow, Tables } from "../../store/store.ts";
import { messageOf, type Problem } from "../../util/errors.ts";
import type { Worker } from "../../util/workers.ts";
import { combineWorkers, runInBackground } from "../../util/workers.ts";
import { diagnose, retryDelayMs } from "../api/faults.ts";
import { statusOf } from "../api/replies.ts";
import { readDelivery, updateDelivery } from "../delivery.ts";
import type { GitHubParts } from "../parts.ts";
import { type Context, contextOf } from "./context.ts";
import { ForgeJob, forgeJob } from "./jobs.ts";
import { showProgress } from "./progress.ts";
import { endDelivery, publish, reportRefusal } from "./publish.ts";

interface PublisherParts extends GitHubParts {
  /** Called at least once after a run's publishing has ended, well or not. If it throws, it is called again. */
  onDelivered(run: RunRow): Promise<void>;
}

const concurrency = 8;
const runnersCheckMs = 15_000;
/** About a day, at the longest delay. */
const maxRetries = 300;

/** Works the `forge` lane. Every job compares what GitHub has with what it should have, so any can be repeated. */
export async function startPublisher(parts: PublisherParts): Promise<Worker> {
  const worker = await parts.store.queue().work({ lane: "forge", concurrency }, (lease) => work(parts, lease));
  return combineWorkers([worker, watchRunners(parts)]);
}

/** Publishes a run again after a refusal, with no new spend. False when it was not refused. Call it in a transaction. */
export async function republish(tables: Tables, run: RunRow): Promise<boolean> {
  const delivery = await readDelivery(tables, run.id);
  if (delivery?.status !== "refused") return false;
  await updateDelivery(tables, run.id, { status: "pending", problem: null, round: delivery.round + 1 });
  await tables.jobs.send(forgeJob("publish", run));
  return true;
}

async function work(parts: PublisherParts, lease: Lease): Promise<void> {
  const { kind, run } = ForgeJob.parse(lease.payload);
  const row = await parts.store.runs.get(run);
  if (!row) return;
  if (kind === "delivered") return parts.onDelivered(row);

  const priority = kind === "progress" ? "progress" : "result";
  const context = await contextOf(parts, row, { priority, signal: lease.signal });
  try {
    if (kind === "publish") await deliver(context, lease);
    else await showProgress(context);
  } catch (error) {
    if (lease.signal.aborted) return;
    const diagnosis = diagnose(error);
    parts.log.warn({ run, job: kind, fault: diagnosis.kind }, `Could not write to GitHub. ${messageOf(error)}`);
    // Progress that is refused for good is left out; the result will meet the same refusal, and report it.
    if (diagnosis.kind === "lasting") return;
    const mayBeTheMirror = kind === "publish" && diagnosis.waitMs === null && statusOf(error) === null;
    if (mayBeTheMirror) await parts.mirrors.repair(row.repository);
    await lease.retry(retryDelayMs(diagnosis, lease.retries));
  }
}

async function deliver(context: Context, lease: Lease): Promise<void> {
  const { store, row } = context;
  const delivery = await readDelivery(store, row.id);
  if (delivery?.status !== "pending") return;
  try {
    if (delivery.problem) await reportRefusal(context, delivery, delivery.problem);
    else await publish(context, delivery);
  } catch (error) {
    const problem = lease.signal.aborted ? null : lastingProblem(error, lease.retries);
    if (!problem) throw error;
    context.log.error({ run: row.id }, `Publishing was refused. ${problem.cause} ${problem.remedy}`);
    if (!delivery.problem) {
      await updateDelivery(store, row.id, { problem });
      return deliver(context, lease);
    }
  }
  await lease.finish((tables) => endDelivery(tables, context));
}

function lastingProblem(error: unknown, retries: number): Problem | null {
  const diagnosis = diagnose(error);
  if (diagnosis.kind === "lasting") return diagnosis.problem;
  if (retries < maxRetries || diagnosis.waitMs !== null) return null;
  return { cause: `It kept failing: ${messageOf(error)}`, remedy: "The operator's log has the details." };
}

/** Runners come and go without an event in any run, yet status comments say when none can take a job. */
function watchRunners({ store, log }: GitHubParts): Worker {
  let known: string | undefined;
  async function look(): Promise<void> {
    const offered = (await store.runners.live()).map(({ agents }) => agents);
    const now = JSON.stringify(offered.sort());
    if (now === known) return;
    for (const row of await store.runs.list({ forge: "github", sealed: false })) {
      await store.jobs.send(forgeJob("progress", row));
    }
    known = now;
  }
  return runInBackground({
    work: look,
    everyMs: runnersCheckMs,
    onError: (error) => log.warn({}, `Could not look at the runners. ${messageOf(error)}`),
  });
}
