import { messageOf } from "../../util/errors.ts";
import type { Worker } from "../../util/workers.ts";
import { runInBackground } from "../../util/workers.ts";
import type { GitHubParts } from "../parts.ts";
import type { Inbox } from "./inbox.ts";

/**
 * A proxy accepts webhooks while nobody listens, so GitHub counts none as failed. Set-up installs the App before the
 * server has ever run, and the webhook that creates the label is therefore always lost. This stands in for it.
 */
export function recoverInstallations(parts: GitHubParts, inbox: Inbox): Worker {
  return runInBackground({
    work: (signal) => announce(parts, inbox, signal),
    onError: (error) => parts.log.warn({}, `Could not list the App's repositories. ${messageOf(error)}`),
  });
}

async function announce({ client }: GitHubParts, inbox: Inbox, signal: AbortSignal): Promise<void> {
  for (const { id, suspended_at } of await client.app.paginate("GET /app/installations", { per_page: 100 })) {
    if (suspended_at) continue;
    const { octokit } = client.repository({ installation: id, owner: "", repo: "", cloneUrl: "" }, { signal });
    for (const repository of await octokit.paginate("GET /installation/repositories", { per_page: 100 })) {
      const payload = { action: "created", installation: { id }, repositories: [repository] };
      await inbox.accept({ guid: `installed-${id}-${repository.id}`, name: "installation", payload });
    }
  }
}
