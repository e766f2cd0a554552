import type { Author, Remote } from "../../git/mirror.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { runStatus } from "../../orchestrator/core/views.ts";
import type { Forge } from "../../orchestrator/runtime/ports.ts";
import type { RunRow, Tables } from "../../store/store.ts";
import { rethrowForDriver } from "../api/faults.ts";
import { updateDelivery } from "../delivery.ts";
import type { GitHubParts } from "../parts.ts";
import { targetOf } from "../target.ts";
import { commitAuthor } from "./author.ts";
import { forgeJob } from "./jobs.ts";

/** A run's changes within this many write intervals become one edit. */
const gatheredIntervals = 3;

/** GitHub as the driver sees it. The jobs that it sends are worked by `startPublisher`. */
export function createGitHubForge(parts: GitHubParts): Forge {
  const { client, settings } = parts;
  return {
    source: (run: RunRow): Promise<Remote> => client.repository(targetOf(run)).remote("read").catch(rethrowForDriver),
    author: (run: RunRow): Promise<Author> =>
      commitAuthor(parts, client.repository(targetOf(run))).catch(rethrowForDriver),
    async changed(tables: Tables, state: RunState): Promise<void> {
      const run = { id: state.id, repository: state.terms.repository, branch: state.terms.branch };
      if (state.seal) {
        await updateDelivery(tables, state.id, { status: "pending" });
        return tables.jobs.send(forgeJob("publish", run));
      }
      if (runStatus(state) === "awaiting-approval") return tables.jobs.send(forgeJob("decision", run));
      const gatherMs = state.now === state.startedAt ? 0 : gatheredIntervals * settings.github.writeIntervalMs;
      const later = gatherMs > 0 && { notBefore: new Date(Date.now() + gatherMs) };
      return tables.jobs.send({ ...forgeJob("progress", run), ...later });
    },
  };
}
