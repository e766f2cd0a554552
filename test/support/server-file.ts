import type { Script } from "../../testkit/script.ts";

/** Laid over the tests' server.yml. */
export interface ServerChanges {
  agents?: object;
  mounts?: string[];
  [key: string]: unknown;
}

/** No sandbox, no network and no pacing. */
export const bareServer = {
  sandbox: "none",
  network: { setup: [], agent: [], gates: [] },
  github: { writeIntervalMs: 0, writesPerHour: 0 },
};

/** A bare server.yml with the scripted agents `scripted`, which is the default, `second` and `third`. */
export function serverFile(agent: Script, changes: ServerChanges = {}) {
  const scripted = Object.fromEntries(["scripted", "second", "third"].map((name) => [name, agent.settings(name)]));
  return JSON.stringify({
    ...bareServer,
    defaults: { agent: "scripted" },
    ...changes,
    mounts: [agent.folder, ...(changes.mounts ?? [])],
    agents: { ...scripted, ...changes.agents },
  });
}
