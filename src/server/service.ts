// `divisi serve` and `divisi runner`: processes that run until they are told to stop.
import { levels, pino } from "pino";
import { loadOperatorSettings } from "../config/operator.ts";
import type { OperatorSettings } from "../config/settings.ts";
import { UserError } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { stopRequested } from "../util/signals.ts";
import { startRemoteRunner } from "../wiring.ts";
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
  const runner = await startRemoteRunner(settings, log);
  await stopping;
  log.info({ graceMs }, "Stopping");
  await runner.stop(graceMs);
}

function serviceSettings(): { settings: OperatorSettings; log: Log } {
  const settings = loadOperatorSettings({ env: process.env, dotenvFolder: process.cwd() });
  const level = settings.env.LOG_LEVEL?.toLowerCase() || "info";
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level))
    throw new UserError({ cause: `LOG_LEVEL is \`${level}\`.`, remedy: `Use one of ${known.join(", ")}.` });
  return { settings, log: pino({ level }) };
}
