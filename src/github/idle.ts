// Whether a server has anything left to do. A GitHub Actions job and the demo wait for this.

import { openWork, type Work } from "../orchestrator/core/work.ts";
import type { Runs } from "../orchestrator/runtime/ports.ts";
import type { Lane } from "../store/jobs.ts";
import type { Store } from "../store/store.ts";

export async function hasJobs(store: Store, ignoring: Lane[] = []): Promise<boolean> {
  // A run's waits are delayed jobs in `control`. In any other lane, a delayed job is a retry that will come.
  return (await store.jobs.counts())
    .filter(({ lane }) => !ignoring.includes(lane))
    .some(({ lane, active, due, waiting }) => active + (lane === "control" ? due : waiting) > 0);
}

/** The open work of every unsealed run on GitHub. */
export async function allOpenWork(store: Store, runs: Pick<Runs, "state">): Promise<Work[]> {
  const rows = await store.runs.list({ forge: "github", sealed: false });
  return (await Promise.all(rows.map(({ id }) => runs.state(id)))).flatMap(openWork);
}
