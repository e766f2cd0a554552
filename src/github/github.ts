import type { Forge } from "../orchestrator/runtime/ports.ts";
import type { Route } from "../util/http.ts";
import type { Worker } from "../util/workers.ts";
import { combineWorkers } from "../util/workers.ts";
import { createGitHubClient, type GitHubClient } from "./api/client.ts";
import { readAppCredentials } from "./api/credentials.ts";
import type { GivenParts } from "./parts.ts";
import { createGitHubForge } from "./publish/forge.ts";
import { startCatchingUp } from "./webhooks/catch-up.ts";
import { createInbox } from "./webhooks/inbox.ts";
import { recoverInstallations } from "./webhooks/installations.ts";
import { startProxy } from "./webhooks/proxy.ts";
import { webhookRoute } from "./webhooks/webhooks.ts";

export interface GitHub {
  forge: Forge;
  /** Answers webhooks. */
  handle: Route;
  /** Acts on stored webhooks, publishes runs and catches up on lost deliveries. */
  start(serverUrl: string): Promise<Worker>;
  /** Each installation's use of GitHub's limits. */
  figures: GitHubClient["figures"];
}

/** Divisi as a GitHub App. Throws a `UserError` without the App's credentials or a webhook secret. */
export async function createGitHub(given: GivenParts): Promise<GitHub> {
  const { settings, log } = given;
  const credentials = readAppCredentials(settings.env);
  const client = createGitHubClient(given);
  const parts = { ...given, client };
  const inbox = createInbox(parts, credentials.appId);
  return {
    forge: createGitHubForge(parts),
    handle: await webhookRoute({ inbox, credentials, secret: settings.env.WEBHOOK_SECRET, log }),
    figures: client.figures,
    async start(serverUrl: string): Promise<Worker> {
      const workers = [await startProxy(settings.env, serverUrl, log), await inbox.start(), startCatchingUp(parts)];
      if (settings.env.WEBHOOK_PROXY_URL) workers.push(recoverInstallations(parts, inbox));
      return combineWorkers(workers);
    },
  };
}
