import * as z from "zod";
import type { AuditKeys } from "../../audit/keys.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Mirrors, Remote } from "../../git/mirror.ts";
import type { Lease, Queue } from "../../store/queue/queue.ts";
import type { Store } from "../../store/store.ts";
import type { Log } from "../../util/log.ts";
import type { Secrets } from "../../util/secrets.ts";
import type { Worker } from "../../util/workers.ts";
import type { Fact } from "../core/model/events.ts";
import type { AvailableAgents } from "./available-agents.ts";
import { Commits } from "./commits.ts";
import { performControlWork } from "./control.ts";
import { createJournal, type RecordFacts } from "./journal.ts";
import type { Forge } from "./ports.ts";
import { answerSourceRequest, requestSource, SourceRequest } from "./source-exchange.ts";
import { maskedJson, RunReader, readRunRow } from "./stored-runs.ts";
import { runJob, type WorkerServices } from "./worker.ts";

/** What every process that works on runs needs. */
export interface Services {
  settings: OperatorSettings;
  store: Store;
  mirrors: Mirrors;
  secrets: Secrets;
  availableAgents: AvailableAgents;
  log: Log;
}

/** The side of a run that decides, merges and signs: the server, or the process of a local run. */
export interface Driver extends Services, WorkerServices {
  keys: AuditKeys;
  /** A function, since a forge is made from the driver's `Runs`. */
  forge(): Forge;
}

/** The journal checks each fact's shape. */
const FactsJob = z.object({ run: z.string(), facts: z.array(z.custom<Fact>()) });

export function createDriver(services: Services, keys: AuditKeys, forge: () => Forge): Driver {
  const { store, mirrors, secrets } = services;
  const reader = new RunReader(store);
  const commits = new Commits(mirrors, store.blobs, async (run, submoduleUrl) =>
    forge().source(await readRunRow(store, run), submoduleUrl),
  );
  const recordFacts = createJournal({ reader, forge, secrets, hmacKey: keys.hmac });
  return { ...services, keys, forge, reader, commits, recordFacts };
}

export function startControlWorker(driver: Driver, queue: Queue): Promise<Worker> {
  return queue.work({ lane: "control", concurrency: 16 }, (lease) => takeControlJob(driver, lease));
}

/** A runner on another machine has no audit key, so it sends its facts to the server as jobs. */
export function remoteWorkerServices(services: Services, closing: AbortSignal): Services & WorkerServices {
  const { store, mirrors, secrets } = services;
  const source = async (run: string, submoduleUrl?: string): Promise<Remote> => {
    const remote = await requestSource(store, { run, submoduleUrl }, closing);
    const token = secrets.add(remote.token);
    setTimeout(() => token[Symbol.dispose](), 60 * 60_000).unref();
    return remote;
  };
  const recordFacts: RecordFacts = async (tables, run, facts) => {
    const { repository } = await readRunRow(tables, run);
    const payload = JSON.parse(maskedJson({ run, facts }, secrets));
    await tables.jobs.send({ lane: "control", repository, serial: run, payload });
    return true;
  };
  return { ...services, reader: new RunReader(store), commits: new Commits(mirrors, store.blobs, source), recordFacts };
}

async function takeControlJob(driver: Driver, lease: Lease): Promise<void> {
  const reported = FactsJob.safeParse(lease.payload).data;
  const request = SourceRequest.safeParse(lease.payload).data;
  if (reported)
    await lease.finish(async (tables) => void (await driver.recordFacts(tables, reported.run, reported.facts)));
  else if (request)
    await answerSourceRequest(
      driver.store,
      request.sourceFor,
      driver.commits.source(request.run, request.submoduleUrl),
    );
  else await runJob(driver, lease, (job, work) => performControlWork(driver, driver.forge(), job, work));
}
