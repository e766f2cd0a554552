import type { Machine } from "../../orchestrator/driver/driver.ts";
import type { Runs } from "../../orchestrator/driver/ports.ts";
import type { GitHubClient, RepositoryApi } from "../api/client.ts";
import { diagnose } from "../api/faults.ts";
import { type InboxEvent, repositoryOf } from "./events.ts";
import type { Labels } from "./labels.ts";

export interface GitHubParts extends Machine {
  /** Not used before `start`. */
  runs: Runs;
}

export interface InboxParts extends GitHubParts {
  client: GitHubClient;
}

/** What one `inbox` job has at hand. */
export interface Visit extends InboxParts {
  api: RepositoryApi;
  repository: string;
  labels: Labels;
  /** As GitHub says during this job: nothing is remembered for the next. */
  canWrite(login: string): Promise<boolean>;
}

export function visitOf(parts: InboxParts, labels: Labels, event: InboxEvent, signal: AbortSignal): Visit {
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
  try {
    const { data } = await octokit.rest.repos.getCollaboratorPermissionLevel({ ...name, username });
    return ["admin", "write"].includes(data.permission);
  } catch (error) {
    if (diagnose(error).kind === "passing") throw error;
    return false;
  }
}
