import type { RepositoryApi } from "../api/client.ts";
import { unlessRefused } from "../api/faults.ts";
import type { GitHubParts } from "../parts.ts";
import { type InboxEvent, repositoryOf } from "./events.ts";
import type { Labels } from "./labels.ts";

/** What one `inbox` job has at hand. */
export interface Visit extends GitHubParts {
  api: RepositoryApi;
  repository: string;
  labels: Labels;
  /** As GitHub says during this job: nothing is remembered for the next. */
  canWrite(login: string): Promise<boolean>;
}

export function visitOf(parts: GitHubParts, labels: Labels, event: InboxEvent, signal: AbortSignal): Visit {
  const api = parts.client.repository(event.address, { signal });
  const known = new Map<string, Promise<boolean>>();
  function canWrite(login: string): Promise<boolean> {
    const answer = known.get(login) ?? hasWriteAccess(api, login);
    known.set(login, answer);
    return answer;
  }
  return { ...parts, api, repository: repositoryOf(event), labels, canWrite };
}

/** `maintain` shows as `write` here, and `triage` as `read`. A passing fault throws, and any refusal means no. */
async function hasWriteAccess({ octokit, name }: RepositoryApi, username: string): Promise<boolean> {
  if (username === "" || username.endsWith("[bot]")) return false;
  const reply = await unlessRefused(octokit.rest.repos.getCollaboratorPermissionLevel({ ...name, username }));
  return ["admin", "write"].includes(reply?.data.permission ?? "");
}
