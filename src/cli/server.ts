import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { OperatorSettings } from "../config/settings.ts";
import { dashboardRoute } from "../dashboard/dashboard.ts";
import { metricsRoute } from "../dashboard/metrics.ts";
import { messageOf, UserError } from "../errors.ts";
import { createGitHub } from "../github/github.ts";
import type { Log } from "../log.ts";
import { createDriver, startDriving } from "../orchestrator/driver/driver.ts";
import { runsOf } from "../orchestrator/driver/runs.ts";
import { announceRunner, startRunner } from "../runner/start-runner.ts";
import type { Worker } from "../store/queue.ts";
import type { Store } from "../store/store.ts";
import type { Route } from "../web/http.ts";
import { auditKeysOf, type OwnedMachine, openMachine, serviceLauncher } from "./machine.ts";

export interface RunningServer extends Worker {
  url: string;
  store: Store;
}

const sweepEveryMs = 60 * 60_000;

export async function startServer(options: {
  settings: OperatorSettings;
  runner: boolean;
  log: Log;
}): Promise<RunningServer> {
  const { settings, log } = options;
  const machine = await openMachine(settings, log, settings.databaseUrl !== null || !options.runner);
  const { store, owner } = machine;
  const stops: Worker[][] = [];
  const stop = async (graceMs: number): Promise<void> => {
    // The runner goes first, so that what it finishes is still taken in. The rest is cheap to repeat, and waits less.
    const deadline = performance.now() + graceMs;
    for (const stage of stops.toReversed()) {
      const leftMs = Math.max(deadline - performance.now(), graceMs / 4);
      await Promise.all(stage.map((worker) => worker.stop(leftMs)));
    }
    await machine[Symbol.asyncDispose]();
  };

  try {
    const driver = createDriver(machine, auditKeysOf(machine), () => github.forge);
    const github = await createGitHub({ ...machine, runs: runsOf(driver) });
    const launcher = options.runner ? await serviceLauncher(machine) : null;
    const metrics = metricsRoute(driver, github.figures);
    const http = await listen(settings, log, [github.handle, health, metrics, dashboardRoute(driver)]);
    stops.push([{ stop: () => close(http) }, sweeper(machine)]);
    // Around all writing to GitHub, so that no status comment misses the runner while the server starts or stops.
    if (launcher) stops.push([await announceRunner(machine, owner, launcher)]);
    stops.push([await startDriving(driver, store.queue()), await github.start()]);
    if (launcher) stops.push([await startRunner(driver, owner, launcher, store.queue())]);

    const { address, port, family } = http.address() as AddressInfo;
    const host = ["0.0.0.0", "::"].includes(address) ? "127.0.0.1" : family === "IPv6" ? `[${address}]` : address;
    return { url: `http://${host}:${port}`, store, stop };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

async function health(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
  if (request.url?.split("?")[0] !== "/healthz") return false;
  response.writeHead(200, { "content-type": "text/plain" }).end("ok\n");
  return true;
}

async function listen({ env }: OperatorSettings, log: Log, routes: Route[]): Promise<Server> {
  const server = createServer(async (request, response) => {
    try {
      for (const route of routes) if (await route(request, response)) return;
      response.writeHead(404, { "content-type": "text/plain" }).end("Not found\n");
    } catch (err) {
      log.error({ err }, "A request failed");
      if (!response.headersSent) response.writeHead(500);
      response.end();
    }
  });
  const [host, port] = [env.HOST || "localhost", env.PORT || "3000"];
  try {
    await once(server.listen(Number(port), host), "listening");
  } catch (error) {
    const cause = `The server cannot listen on ${host}:${port} (${messageOf(error)}).`;
    throw new UserError({ cause, remedy: "Set HOST and PORT to a free address." }, { cause: error });
  }
  return server;
}

async function close(server: Server): Promise<void> {
  server.close();
  server.closeAllConnections();
  await once(server, "close");
}

function sweeper({ store, settings, log }: OwnedMachine): Worker {
  const sweep = (): Promise<unknown> =>
    store
      .sweep({ retentionMs: settings.retentionMs })
      .catch((err: unknown) => log.warn({ err }, "Old output was not removed"));
  let sweeping = sweep();
  const timer = setInterval(() => {
    sweeping = sweep();
  }, sweepEveryMs);
  return {
    async stop() {
      clearInterval(timer);
      await sweeping;
    },
  };
}
