import { messageOf, Outage } from "../../errors.ts";
import type { Log } from "../../log.ts";
import type { Mirror } from "../../runner/git/mirror.ts";
import type { Secrets } from "../../secrets.ts";
import type { Lease } from "../../store/queue.ts";
import type { BlobKind, Store } from "../../store/store.ts";
import { clip } from "../../text.ts";
import type { Fact } from "../model/events.ts";
import type { RunState } from "../model/state.ts";
import { openWork, type Work } from "../work.ts";
import type { Commits } from "./commits.ts";
import { WorkJob } from "./jobs.ts";
import type { Report } from "./journal.ts";
import type { RunReader } from "./run-reader.ts";

/** What the server and the runners both need to do a run's work. */
export interface Workshop {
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
  putBlob(kind: BlobKind, content: string | Uint8Array): Promise<string>;
  /** Stores a bundle of the commit, so that it outlives the mirror and reaches other machines. */
  putBundle(mirror: Mirror, commit: string, without: string[]): Promise<string>;
}

/** The pause after each fault of the machine's. After the last, the work is given up. */
const faultPausesMs = [0, 1000, 5000, 15_000, 60_000, 120_000, 300_000];
/** An outage of the forge is waited out for about a day, at the longest pause. */
const mostOutageRetries = 300;

/** Does the work that a job points at, if the run still wants it, and reports the facts under the job's lease. */
export async function doJob(
  shop: Workshop,
  lease: Lease,
  perform: (job: Job, work: Work) => Promise<Fact[]>,
): Promise<void> {
  const { store, reader, report, commits, log } = shop;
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
  const job = newJob(shop, run, ids.work, lease, AbortSignal.any([lease.signal, unwanted.signal]));
  try {
    log.debug(fields, "Work started");
    const facts = await perform(job, work);
    if (lease.signal.aborted) return;
    await lease.finish(async (tables) => void (await report(tables, run.id, facts)));
    log.info({ ...fields, facts: facts.map(({ type }) => type) }, "Work done");
  } catch (error) {
    if (job.signal.aborted) return;
    log.warn({ ...fields, err: error }, "Work met a fault of the machine's");
    await commits.distrust(run, error);
    const data = { work: ids.work, reason: clip(messageOf(error).replace(/\s+/g, " "), 500) };
    const pauseMs = pauseAfter(error, lease.retries);
    const fact: Fact = { type: pauseMs === undefined ? "work.abandoned" : "work.delayed", data };
    const say: Parameters<Lease["finish"]>[0] = async (tables) => void (await report(tables, run.id, [fact]));
    await (pauseMs === undefined ? lease.finish(say) : lease.retry(pauseMs, say));
  }
}

function pauseAfter(error: unknown, retries: number): number | undefined {
  const waitsOn = error instanceof Outage && retries < mostOutageRetries;
  return faultPausesMs[retries] ?? (waitsOn ? faultPausesMs.at(-1) : undefined);
}

function newJob(shop: Workshop, run: RunState, work: string, lease: Lease, signal: AbortSignal): Job {
  const { report, commits, secrets } = shop;
  const putBlob: Job["putBlob"] = (kind, content) => {
    const masked = typeof content === "string" ? secrets.mask(content) : content;
    return lease.write(({ blobs }) => blobs.put(run.id, kind, masked), { preliminary: true });
  };
  return {
    run,
    work,
    lease: lease.number,
    signal,
    putBlob,
    async tell(...facts) {
      lease.signal.throwIfAborted();
      await lease.write((tables) => report(tables, run.id, facts));
    },
    async putBundle(mirror, commit, without) {
      const digest = await putBlob("work", await mirror.bundle(commit, without));
      commits.madeHere(run, digest);
      return digest;
    },
  };
}
