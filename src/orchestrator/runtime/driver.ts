import * as z from "zod";
import type { AuditKeys } from "../../audit/keys.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Mirrors, Remote } from "../../git/mirror.ts";
import type { Lease, Queue } from "../../store/queue.ts";
import type { Store } from "../../store/store.ts";
import type { Log } from "../../util/log.ts";
import type { Secrets } from "../../util/secrets.ts";
import type { Worker } from "../../util/workers.ts";
import type { Fact } from "../core/model/events.ts";
import { maskedJson } from "./blobs.ts";
import { Commits } from "./commits.ts";
import { control } from "./control.ts";
import { journal, type Report } from "./journal.ts";
import type { Forge } from "./ports.ts";
import type { AvailableAgents } from "./roster.ts";
import { rowOf } from "./rows.ts";
import { RunReader } from "./run-reader.ts";
import { answerWithSource, askForSource, SourceQuestion } from "./source-exchange.ts";
import { doJob, type WorkerServices } from "./worker.ts";

/** What every Divisi process that works on runs has. */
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
const ReportJob = z.object({ run: z.string(), facts: z.array(z.custom<Fact>()) });

export function createDriver(machine: Services, keys: AuditKeys, forge: () => Forge): Driver {
  const { store, mirrors, secrets } = machine;
  const reader = new RunReader(store);
  const commits = new Commits(mirrors, store.blobs, async (run) => forge().source(await rowOf(store, run)));
  return { ...machine, keys, forge, reader, commits, report: journal({ reader, forge, secrets, hmacKey: keys.hmac }) };
}

export function startDriving(driver: Driver, queue: Queue): Promise<Worker> {
  return queue.work({ lane: "control", concurrency: 16 }, (lease) => takeControlJob(driver, lease));
}

/** A runner on another machine holds no key, so its facts travel to the server as jobs. */
export function remoteWorkerServices(machine: Services, closing: AbortSignal): Services & WorkerServices {
  const { store, mirrors, secrets } = machine;
  const source = async (run: string): Promise<Remote> => {
    const remote = await askForSource(store, run, closing);
    const token = secrets.add(remote.token);
    setTimeout(() => token[Symbol.dispose](), 60 * 60_000).unref();
    return remote;
  };
  const report: Report = async (tables, run, facts) => {
    const { repository } = await rowOf(tables, run);
    const payload = JSON.parse(maskedJson({ run, facts }, secrets));
    await tables.jobs.send({ lane: "control", repository, serial: run, payload });
    return true;
  };
  return { ...machine, reader: new RunReader(store), commits: new Commits(mirrors, store.blobs, source), report };
}

async function takeControlJob(driver: Driver, lease: Lease): Promise<void> {
  const reported = ReportJob.safeParse(lease.payload).data;
  const question = SourceQuestion.safeParse(lease.payload).data;
  if (reported) await lease.finish(async (tables) => void (await driver.report(tables, reported.run, reported.facts)));
  else if (question) await answerWithSource(driver.store, question.sourceFor, driver.commits.source(question.run));
  else await doJob(driver, lease, (job, work) => control(driver, job, work));
}
