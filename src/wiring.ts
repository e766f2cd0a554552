// The one place where the parts are put together, for a server, a runner, a job of GitHub Actions and a local run.
import { join, resolve } from "node:path";
import { loadAgents } from "./adapters/registry.ts";
import { loadAuditKeys } from "./audit/keys.ts";
import type { OperatorSettings } from "./config/settings.ts";
import { createMirrors } from "./git/mirrors.ts";
import {
  createDriver,
  type Driver,
  remoteWorkerServices,
  type Services,
  startControlWorker,
} from "./orchestrator/runtime/driver.ts";
import type { Forge, Runs } from "./orchestrator/runtime/ports.ts";
import { createRuns } from "./orchestrator/runtime/runs.ts";
import { announceRunner, startRunner } from "./runner/start-runner.ts";
import type { Launcher } from "./sandbox/launch.ts";
import { createLauncher } from "./sandbox/launcher.ts";
import { openStore } from "./store/open.ts";
import { becomeOwner, type Owner } from "./store/owner.ts";
import type { Log } from "./util/log.ts";
import { createSecrets } from "./util/secrets.ts";
import { combineWorkers, startInOrder, type Worker } from "./util/workers.ts";
import { removeLeftovers } from "./worktrees/cleanup.ts";

/** A process that decides runs, connected to the forge that they come from. */
export interface Divisi<Connection> extends AsyncDisposable {
  driver: Driver;
  runs: Runs;
  owner: Owner;
  connection: Connection;
  /** Without a launcher, agents and gates are left to other runners. With `run`, it takes only that run's jobs. */
  start(options: { launcher: Launcher | null; run?: string }): Promise<Worker>;
}

export interface ForgeConnection {
  forge: Forge;
  /** Starts the forge's own work, such as publishing. */
  start?(): Promise<Worker>;
}

interface ServiceOptions {
  settings: OperatorSettings;
  log: Log;
  hasOtherRunners: boolean;
}

/** Opens the store and connects the forge. No job is taken before `start`. */
export async function openDivisi<Connection extends ForgeConnection>(
  options: ServiceOptions,
  connect: (services: Services & { runs: Runs }) => Connection | Promise<Connection>,
): Promise<Divisi<Connection>> {
  const { services, owner, [Symbol.asyncDispose]: close } = await openServices(options);
  const { settings, secrets, store } = services;
  try {
    const keys = loadAuditKeys(settings.home, settings.env.DIVISI_AUDIT_KEY);
    secrets.add(keys.hmac);
    const driver = createDriver(services, keys, () => connection.forge);
    const runs = createRuns(driver);
    const connection: Connection = await connect({ ...services, runs });

    // They stop in reverse, so that what the runner finishes last is still recorded and published.
    const start: Divisi<Connection>["start"] = ({ launcher, run }) =>
      startInOrder([
        // First in and last out, so that no status comment says that there is no runner.
        () => (launcher && !run ? announceRunner(services, owner, launcher) : null),
        async () => combineWorkers([await startControlWorker(driver, store.queue(run)), await connection.start?.()]),
        () => launcher && startRunner(driver, owner, launcher, store.queue(run)),
      ]);
    return { driver, runs, owner, connection, start, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A runner for a server on another machine. It has no keys, forge or driver, and shares only the database. */
export async function startRemoteRunner(settings: OperatorSettings, log: Log): Promise<Worker> {
  const {
    services,
    owner,
    [Symbol.asyncDispose]: close,
  } = await openServices({ settings, log, hasOtherRunners: true });
  const closing = new AbortController();
  return startInOrder([
    () => ({ stop: async () => close() }),
    async () => {
      const launcher = await createServiceLauncher(services, owner);
      const remote = remoteWorkerServices(services, closing.signal);
      const runner = await startRunner(remote, owner, launcher, services.store.queue());
      // It leaves the list as soon as it is stopped, so that no new run counts on its agents.
      const workers = combineWorkers([await announceRunner(services, owner, launcher), runner]);
      const agents = services.availableAgents.agents.usable().map(({ name }) => name);
      log.info({ sandbox: launcher.sandbox, agents }, "The runner is ready");
      return {
        stop(graceMs: number): Promise<void> {
          // After the leases have been aborted, or a job that waits for the server would record an error.
          setTimeout(() => closing.abort(), graceMs + 100).unref();
          return workers.stop(graceMs);
        },
      };
    },
  ]);
}

const ownSecrets = [
  "PRIVATE_KEY",
  "WEBHOOK_SECRET",
  "GITHUB_TOKEN",
  "DIVISI_AUDIT_KEY",
  "DIVISI_ADMIN_TOKEN",
  "DIVISI_DATABASE_URL",
];

/** Opens this machine's state for a process that works on runs, and removes what dead processes left. */
async function openServices({
  settings,
  log,
  hasOtherRunners,
}: ServiceOptions): Promise<{ services: Services; owner: Owner } & AsyncDisposable> {
  const { home, env, databaseUrl } = settings;
  const agents = await loadAgents(settings);
  const secrets = createSecrets();
  const agentKeys = agents.names().flatMap((name) => agents.find(name)?.secretVariables ?? []);
  for (const variable of [...ownSecrets, ...agentKeys, ...settings.passedVariables]) secrets.add(env[variable]);

  const owner = await becomeOwner(home);
  try {
    // The store comes first: on PostgreSQL it frees the jobs of dead owners, whose records the next step removes.
    const store = await openStore({ home, databaseUrl, owner: owner.id, log });
    await removeLeftovers(home).catch((error: unknown) => store.close().then(() => Promise.reject(error)));
    const mirrors = createMirrors({ home, owner });
    return {
      services: { settings, store, mirrors, secrets, log, availableAgents: { agents, hasOtherRunners } },
      owner,
      [Symbol.asyncDispose]: () => store.close().finally(() => owner[Symbol.dispose]()),
    };
  } catch (error) {
    owner[Symbol.dispose]();
    throw error;
  }
}

/** For a process that nobody watches: without a working sandbox it refuses to start, where a local run only warns. */
export function createServiceLauncher(
  { settings, secrets }: Services,
  owner: Owner,
  cwd: string = ".",
): Promise<Launcher> {
  const hidden = [join(cwd, ".env"), settings.env.PRIVATE_KEY_PATH, settings.signing?.sshKey].flatMap((path) =>
    path ? resolve(path) : [],
  );
  return createLauncher({ settings, secrets, owner: owner.id, hidden });
}
