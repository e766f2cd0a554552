// `divisi serve` and `divisi runner`: processes that run until they are told to stop.
import { levels, pino } from "pino";
import { loadOperatorSettings } from "../config/operator.ts";
import type { OperatorSettings } from "../config/settings.ts";
import { remoteWorkerServices } from "../orchestrator/runtime/driver.ts";
import { announceRunner, startRunner } from "../runner/start-runner.ts";
import { UserError } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { stopRequested } from "../util/signals.ts";
import { createServiceLauncher, openServices } from "../wiring.ts";
import { startServer } from "./server.ts";

/** With the time that the rest takes to stop, this is within the 30 s that container managers commonly allow. */
const graceMs = 20_000;

export async function serve(withRunner: boolean): Promise<void> {
  const { settings, log } = serviceSettings();
  const stopping = stopRequested();
  const server = await startServer({ settings, runner: withRunner, log });
  if (!withRunner && !settings.databaseUrl)
    log.warn({}, "No runner can join this server without DIVISI_DATABASE_URL, so runs will wait");
  log.info({ url: server.url }, `Listening on ${server.url}`);
  await stopping;
  log.info({ graceMs }, "Stopping");
  await server.stop(graceMs);
}

export async function joinAsRunner(): Promise<void> {
  const { settings, log } = serviceSettings();
  if (!settings.databaseUrl) {
    throw new UserError({
      cause: "A runner reaches its server through PostgreSQL, and DIVISI_DATABASE_URL is not set.",
      remedy: "Set it to the server's database. On one machine, `divisi serve` needs no separate runner.",
    });
  }
  const stopping = stopRequested();
  await using opened = await openServices({ settings, log, hasOtherRunners: true });
  const { services, owner } = opened;
  const launcher = await createServiceLauncher(services, owner);
  const closing = new AbortController();
  const remote = remoteWorkerServices(services, closing.signal);
  const runner = await startRunner(remote, owner, launcher, services.store.queue());
  const presence = await announceRunner(services, owner, launcher);
  const agents = services.availableAgents.agents.usable().map(({ name }) => name);
  log.info({ sandbox: launcher.sandbox, agents }, "The runner is ready");
  await stopping;
  log.info({ graceMs }, "Stopping");
  const stopped = Promise.all([presence.stop(0), runner.stop(graceMs)]);
  setTimeout(() => closing.abort(), graceMs).unref();
  await stopped;
}

function serviceSettings(): { settings: OperatorSettings; log: Log } {
  const settings = loadOperatorSettings({ env: process.env, dotenvFolder: process.cwd() });
  const level = settings.env.LOG_LEVEL?.toLowerCase() || "info";
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level))
    throw new UserError({ cause: `LOG_LEVEL is \`${level}\`.`, remedy: `Use one of ${known.join(", ")}.` });
  return { settings, log: pino({ level }) };
}
