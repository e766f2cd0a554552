import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { loadOperatorSettings } from "../../src/config/operator.ts";
import { settingsFiles } from "../../src/config/repository.ts";
import type { EventData, RunEvent } from "../../src/orchestrator/core/model/events.ts";
import type { Policy } from "../../src/orchestrator/core/model/policy.ts";
import { createLauncher } from "../../src/sandbox/launcher.ts";
import { compact } from "../../src/util/lists.ts";
import { createSecrets } from "../../src/util/secrets.ts";
import { type Finished, localRun } from "../support/local-run.ts";
import { exactly, type Figure, medians, ratio, timed } from "../support/measure.ts";
import { git, install, task, timeoutMs } from "../support/product.ts";
import { scratch } from "../support/scratch.ts";

const tasks = [task("bench")];
const network = ["registries"];
const server = { sandbox: "bubblewrap", network: { setup: network, agent: network, gates: network } };

/** A one-task run with an instant agent, against one install and one round of the same gates by hand. */
export async function realRepository(path: string): Promise<Figure[]> {
  const root = await clone(path);
  const runIn = (env: NodeJS.ProcessEnv): Promise<Finished> => localRun({ root, tasks, goal: "Add a file", env });

  // This run finds the commands, and warms whatever lies between this machine and the registries.
  const seen = newInstallation();
  const first = await runIn(seen);
  const { policy } = eventData(first.events, "run.requested");
  const usedHome = scratch();
  await byHand(root, policy, usedHome);

  const ms = await medians(3, {
    byHand: () => byHand(root, policy, scratch()),
    byHandAgain: () => byHand(root, policy, usedHome),
    seenBase: async () => (await runIn(seen)).ms,
    newBase: async () => (await runIn(newInstallation())).ms,
  });
  const setups = [eventData(first.events, "base.gated").setup, eventData(first.events, "candidate.gated").setup];
  return compact([
    ratio("A base that was seen before", ms.seenBase, ms.byHand, 1.1),
    ratio("The same, against a person's warm caches", ms.seenBase, ms.byHandAgain),
    ratio("A new base", ms.newBase, ms.byHand, 2),
    policy.setup && exactly("Installs for its two rounds", setups.filter((setup) => !setup?.reused).length, 1),
  ]);
}

/** A run adds a branch, so it gets a copy. Settings that are not committed yet come along, as for a local run. */
async function clone(path: string): Promise<string> {
  const root = scratch();
  await git(root, "clone", "--quiet", path, ".");
  for (const file of settingsFiles) if (existsSync(join(path, file))) cpSync(join(path, file), join(root, file));
  return root;
}

/** An empty DIVISI_HOME, with this user's own toolchains and registries. */
function newInstallation(): NodeJS.ProcessEnv {
  const own = Object.entries(process.env).filter(([name]) => !/^(?:DIVISI_|DATABASE_URL$|npm_)/.test(name));
  return { ...install({ tasks, server }), ...Object.fromEntries(own) };
}

/** The commands alone, in a fresh clone. They are a stranger's code, so they too run in the sandbox. */
async function byHand(root: string, { setup, gates, toolchains, services }: Policy, home: string): Promise<number> {
  const settings = loadOperatorSettings({ env: newInstallation() });
  const launcher = await createLauncher({ settings, secrets: createSecrets(), owner: randomUUID() });
  const dirs = { worktree: await clone(root), home, tmp: scratch(), readOnly: [], overlays: [] };
  const shared = { repository: "local/bench", dirs, toolchains, command: "sh", timeoutMs };
  const steps = [
    ...compact([setup?.run, setup?.build]).map((run) => ({ phase: "setup" as const, args: ["-c", run] })),
    ...gates.map(({ run }) => ({ phase: "gates" as const, args: ["-c", run], services })),
  ];
  return timed(async () => {
    for (const step of steps) {
      const { code, output } = await launcher.launch({ ...shared, ...step, signal: new AbortController().signal });
      assert.equal(code, 0, `By hand, ${step.args[1]} failed:\n${output}`);
    }
  });
}

function eventData<Type extends RunEvent["type"]>(events: RunEvent[], type: Type): EventData<Type> {
  const event = events.find((it) => it.type === type);
  assert(event, `The run has no ${type}.`);
  return event.data as EventData<Type>;
}
