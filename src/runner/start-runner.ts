import { hostname } from "node:os";
import type { Services } from "../orchestrator/runtime/driver.ts";
import { doJob, type WorkerServices } from "../orchestrator/runtime/worker.ts";
import type { Launcher } from "../sandbox/process/launch.ts";
import { failOnShutdown } from "../sandbox/process/shutdown.ts";
import type { Owner } from "../store/owner.ts";
import type { Lease, Queue } from "../store/queue.ts";
import type { Worker } from "../util/workers.ts";
import { createWorktrees } from "../worktrees/worktrees.ts";
import { agentRunner } from "./agent/run-agent.ts";
import { perform } from "./jobs/perform.ts";
import type { Runner } from "./jobs/runner.ts";

const announceEveryMs = 10_000;

/** Takes agents' and gates' jobs, each kind in its own slots. Stopping it removes its worktrees. */
export async function startRunner(
  shop: Services & WorkerServices,
  owner: Owner,
  plainLauncher: Launcher,
  queue: Queue,
): Promise<Worker> {
  const { settings, secrets, availableAgents: roster } = shop;
  const stopping = new AbortController();
  const launcher = failOnShutdown(plainLauncher, stopping.signal);
  const worktrees = createWorktrees({ home: settings.home, owner, launcher });
  const runner: Runner = { ...shop, launcher, worktrees, runAgent: agentRunner({ launcher, secrets, settings }) };
  const take = (lease: Lease): Promise<void> => doJob(runner, lease, (job, work) => perform(runner, job, work));
  // A lone runner takes all, so that an agent that has gone missing fails instead of waiting.
  const agents = roster.hasOtherRunners ? roster.agents.usable().map(({ name }) => name) : roster.agents.names();

  const workers = await Promise.all([
    queue.work({ lane: "agents", concurrency: settings.maxAgents, agents }, take),
    queue.work({ lane: "gates", concurrency: settings.maxGates }, take),
  ]);
  return {
    async stop(graceMs) {
      stopping.abort();
      await Promise.all(workers.map((worker) => worker.stop(graceMs)));
      await worktrees.close();
    },
  };
}

/** Keeps the store told that this runner is alive, and of what it can do. */
export async function announceRunner(
  { settings, store, availableAgents: roster, log }: Services,
  owner: Owner,
  launcher: Launcher,
): Promise<Worker> {
  const { maxAgents, maxGates } = settings;
  const agents = roster.agents.usable().map(({ name }) => name);
  const row = { id: owner.id, name: hostname(), agents, sandbox: launcher.sandbox, maxAgents, maxGates };
  const warn = (err: unknown): void => log.warn({ err }, "The runner could not reach the store");
  await store.runners.announce(row);
  const timer = setInterval(() => store.runners.announce(row).catch(warn), announceEveryMs);
  return {
    async stop() {
      clearInterval(timer);
      await store.runners.leave(owner.id).catch(warn);
    },
  };
}
