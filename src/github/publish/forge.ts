import * as z from "zod";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Forge } from "../../orchestrator/driver/ports.ts";
import type { RunState } from "../../orchestrator/model/state.ts";
import { runStatus } from "../../orchestrator/views.ts";
import type { Author, Remote } from "../../runner/git/mirror.ts";
import type { RunRow, Tables } from "../../store/store.ts";
import type { GitHubClient, RepositoryApi } from "../api/client.ts";
import { rethrowForDriver, unlessMissing } from "../api/faults.ts";
import { updateDelivery } from "../delivery.ts";
import { targetOf } from "../target.ts";
import { forgeJob } from "./jobs.ts";

export interface ForgeParts {
  client: GitHubClient;
  store: Pick<Tables, "records">;
  settings: Pick<OperatorSettings, "signing" | "github">;
}

/** A run's changes within this many write intervals become one edit. */
const GATHERED_INTERVALS = 3;

/** GitHub as the driver sees it. The jobs that it sends are worked by `startPublisher`. */
export function createGitHubForge(parts: ForgeParts): Forge {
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
      const gatherMs = state.now === state.startedAt ? 0 : GATHERED_INTERVALS * settings.github.writeIntervalMs;
      const later = gatherMs > 0 && { notBefore: new Date(Date.now() + gatherMs) };
      return tables.jobs.send({ ...forgeJob("progress", run), ...later });
    },
  };
}

const Bot = z.object({ name: z.string(), email: z.string() });

/** The operator's signing identity, or else the App's bot. That is kept, so that merging never waits for GitHub. */
export async function commitAuthor(
  { store, settings }: Omit<ForgeParts, "client">,
  api: RepositoryApi,
): Promise<Author> {
  if (settings.signing) return settings.signing;
  const { login } = await api.identity();
  const known = Bot.safeParse(await store.records.get("bot", login)).data;
  if (known) return known;
  const user = await unlessMissing(api.octokit.rest.users.getByUsername({ username: login }));
  const bot = { name: login, email: `${user ? `${user.data.id}+` : ""}${login}@users.noreply.github.com` };
  await store.records.put("bot", login, bot);
  return bot;
}
