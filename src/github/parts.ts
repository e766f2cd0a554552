import type { Services } from "../orchestrator/runtime/driver.ts";
import type { Runs } from "../orchestrator/runtime/ports.ts";
import type { GitHubClient } from "./api/client.ts";

/** What the command line hands over. */
export interface GivenParts extends Services {
  /** Not used before `start`. */
  runs: Runs;
}

/** The same with a client, which is an App's or a job's. */
export interface GitHubParts extends GivenParts {
  client: GitHubClient;
}
