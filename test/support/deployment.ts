import { join } from "node:path";
import { onTestFinished } from "vitest";
import { untilIdle } from "../../testkit/idle.ts";
import { Script } from "../../testkit/script.ts";
import { checkSealedRuns } from "./audit.ts";
import { createCluster } from "./cluster.ts";
import { scratch } from "./scratch.ts";
import { until } from "./waiting.ts";
import { WorldPerson } from "./world/people.ts";

/**
 * A cluster for one story, not yet started, with a private repository. The agent `scripted` records its calls under the
 * name of the process that launched it.
 */
export async function deployment(databaseUrl: string | null = null) {
  const folder = scratch();
  const agent = new Script(join(folder, "script"));
  const cluster = await createCluster({ folder, databaseUrl, settings: { defaults: { agent: "scripted" } } });
  onTestFinished(() => cluster[Symbol.asyncDispose]());
  const { standIn, store, server } = cluster;
  for (const service of cluster.services) {
    service.configure({ ...cluster.settings, agents: { scripted: agent.settings(service.name) } });
  }
  const files = { ".github/divisi.yml": JSON.stringify({ gates: { test: "true" } }) };
  const github = await standIn.addRepository({ private: true, files });
  const maintainer = new WorldPerson(github.record, "maintainer");

  return {
    ...cluster,
    agent,
    github,
    async labelledIssue() {
      const issue = await maintainer.opensIssue("Add things");
      await maintainer.labels(issue);
      return issue;
    },
    /** Who launched the task's agent, and as which attempt. */
    launches: (task: string) => agent.calls(task).map((call) => `${call.agent} ${call.attempt}`),
    until,
    async settle() {
      await untilIdle(standIn, store, { signal: AbortSignal.timeout(300_000) });
      await checkSealedRuns(store, server.home);
    },
  };
}
