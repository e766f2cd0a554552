import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { OperatorSettings } from "../config/settings.ts";
import { dashboardRoute } from "../dashboard/dashboard.ts";
import { metricsRoute } from "../dashboard/metrics.ts";
import { createGitHub } from "../github/github.ts";
import { createDriver, startDriving } from "../orchestrator/runtime/driver.ts";
import { runsOf } from "../orchestrator/runtime/runs.ts";
import { announceRunner, startRunner } from "../runner/start-runner.ts";
import type { Store } from "../store/store.ts";
import type { Route } from "../util/http.ts";
import { close, listen } from "../util/listen.ts";
import type { Log } from "../util/log.ts";
import type { Worker } from "../util/workers.ts";
import { auditKeysOf, openServices, serviceLauncher } from "./services.ts";
import { startSweeper } from "./sweeper.ts";

export interface RunningServer extends Worker {
  url: string;
  store: Store;
}

export async function startServer(options: {
  settings: OperatorSettings;
  runner: boolean;
  log: Log;
}): Promise<RunningServer> {
  const { settings, log } = options;
  const machine = await openServices(settings, log, settings.databaseUrl !== null || !options.runner);
  const { store, owner } = machine;
  const stages: Worker[][] = [];
  const stop = async (graceMs: number): Promise<void> => {
    // The runner goes first, so that what it finishes is still taken in. The rest is cheap to repeat, and waits less.
    const deadline = performance.now() + graceMs;
    for (const stage of stages.toReversed()) {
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
    const http = serverOf([github.handle, health, metrics, dashboardRoute(driver)], log);
    const { HOST, PORT } = settings.env;
    const url = await listen(http, HOST || "localhost", PORT || "3000", "Set HOST and PORT to a free address.");
    stages.push([{ stop: () => close(http) }, startSweeper(machine)]);
    // Around all writing to GitHub, so that no status comment misses the runner while the server starts or stops.
    if (launcher) stages.push([await announceRunner(machine, owner, launcher)]);
    stages.push([await startDriving(driver, store.queue()), await github.start(url)]);
    if (launcher) stages.push([await startRunner(driver, owner, launcher, store.queue())]);
    return { url, store, stop };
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

function serverOf(routes: Route[], log: Log): Server {
  return createServer(async (request, response) => {
    try {
      for (const route of routes) if (await route(request, response)) return;
      response.writeHead(404, { "content-type": "text/plain" }).end("Not found\n");
    } catch (err) {
      log.error({ err }, "A request failed");
      if (!response.headersSent) response.writeHead(500);
      response.end();
    }
  });
}
