import { setTimeout as sleep } from "node:timers/promises";
import type { Mirror } from "../../git/mirror.ts";
import type { Lease } from "../../store/queue.ts";
import type { BlobKind, Store } from "../../store/store.ts";
import type { Log } from "../../util/log.ts";
import type { Secrets } from "../../util/secrets.ts";
import type { Fact } from "../core/model/events.ts";
import type { RunState } from "../core/model/state.ts";
import { openWork, type Work } from "../core/work.ts";
import type { Commits } from "./commits.ts";
import { Faults } from "./faults.ts";
import { WorkJob } from "./jobs.ts";
import type { Report } from "./journal.ts";
import type { RunReader } from "./run-reader.ts";

/** What the server and the runners both need to do a run's work. */
export interface WorkerServices {
  store: Store;
  reader: RunReader;
  commits: Commits;
  report: Report;
  secrets: Secrets;
  log: Log;
}

/** One go at one piece of work. */
export interface Job {
  run: RunState;
  work: string;
  lease: number;
  /** Aborted when the run no longer wants the work, or this worker must let go of it. */
  signal: AbortSignal;
  /** Tells the run something before the job ends. */
  tell(...facts: Fact[]): Promise<void>;
  /** For a step after money is spent: a fault repeats the step alone, and never the job. */
  persist<Result>(step: () => Promise<Result>): Promise<Result>;
  putBlob(kind: BlobKind, content: string | Uint8Array): Promise<string>;
  /** Stores a bundle of the commit, so that it outlives the mirror and reaches other machines. */
  putBundle(mirror: Mirror, commit: string, without: string[]): Promise<string>;
}

/** Does the work that a job points at, if the run still wants it, and reports the facts under the job's lease. */
export async function doJob(
  shop: WorkerServices,
  lease: Lease,
  perform: (job: Job, work: Work) => Promise<Fact[]>,
): Promise<void> {
  const { store, reader, report, log } = shop;
  const ids = WorkJob.parse(lease.payload);
  const find = (state: RunState): Work | undefined => openWork(state).find(({ id }) => id === ids.work);

  const unwanted = new AbortController();
  using _watch = store.onRunChanged((changed) => {
    if (changed !== ids.run) return;
    reader.state(ids.run).then(
      (state) => find(state) || unwanted.abort(),
      (error) => log.warn({ ...ids, err: error }, "Could not see whether the work is still wanted"),
    );
  });
  const run = await reader.state(ids.run);
  const work = find(run);
  if (!work) return;

  const fields = { ...ids, task: "task" in work ? work.task.outline.id : undefined };
  const faults = new Faults(shop, run, ids.work, lease.retries);
  const job = newJob(shop, run, ids.work, lease, faults, AbortSignal.any([lease.signal, unwanted.signal]));
  try {
    log.debug(fields, "Work started");
    const facts = await perform(job, work);
    if (lease.signal.aborted) return;
    await lease.finish(async (tables) => void (await report(tables, run.id, facts)));
    log.info({ ...fields, facts: facts.map(({ type }) => type) }, "Work done");
  } catch (error) {
    if (job.signal.aborted) return;
    const { fact, pauseMs } = await faults.meet(error);
    const say: Parameters<Lease["finish"]>[0] = async (tables) => void (await report(tables, run.id, [fact]));
    await (pauseMs === undefined ? lease.finish(say) : lease.retry(pauseMs, say));
  }
}

function newJob(
  shop: WorkerServices,
  run: RunState,
  work: string,
  lease: Lease,
  faults: Faults,
  signal: AbortSignal,
): Job {
  const { report, commits, secrets } = shop;
  const putBlob: Job["putBlob"] = (kind, content) => {
    const masked = typeof content === "string" ? secrets.mask(content) : content;
    return lease.write(({ blobs }) => blobs.put(run.id, kind, masked));
  };
  const tell: Job["tell"] = async (...facts) => {
    lease.signal.throwIfAborted();
    await lease.write((tables) => report(tables, run.id, facts));
  };
  const persist: Job["persist"] = (step) =>
    step().catch(async (error: unknown) => {
      const { fact, pauseMs } = await faults.meet(error);
      if (pauseMs === undefined) throw error;
      await tell(fact);
      await sleep(pauseMs, undefined, { signal });
      return persist(step);
    });
  return {
    run,
    work,
    lease: lease.number,
    signal,
    putBlob,
    tell,
    persist,
    async putBundle(mirror, commit, without) {
      const digest = await putBlob("work", await mirror.bundle(commit, without));
      commits.madeHere(run, digest);
      return digest;
    },
  };
}
