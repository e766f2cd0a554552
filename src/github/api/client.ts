import type { Octokit } from "@octokit/rest";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Remote } from "../../git/mirror.ts";
import type { Tables } from "../../store/store.ts";
import type { Log } from "../../util/log.ts";
import type { Secrets } from "../../util/secrets.ts";
import type { Address } from "../target.ts";
import { type Access, actionsAuthority, appAuthority, type Identity } from "./authority.ts";
import { appJwt, readApiUrl, readAppCredentials } from "./credentials.ts";
import { storedLedger } from "./ledger.ts";
import { createLimiter, type Limiter, type LimiterFigures } from "./limiter.ts";
import { createOctokit } from "./octokit.ts";

/** Every request to GitHub goes through here. Give what it throws to `diagnose`. */
export interface GitHubClient {
  /** Requests as the App itself, such as for its deliveries. */
  app: Octokit;
  identity(): Promise<Identity>;
  repository(address: Address, options?: RequestOptions): RepositoryApi;
  /** Each installation's use of its limits. */
  figures(): InstallationFigures[];
}

export type InstallationFigures = LimiterFigures & { installation: number };

export interface RequestOptions {
  /** Progress gives way to results, which are the default. */
  priority?: "result" | "progress";
  /** A lease's signal: nothing more is sent once the job is another worker's. */
  signal?: AbortSignal;
}

export interface RepositoryApi {
  /** REST and GraphQL as the installation. Titles, bodies and checks' output are masked and cut to fit. */
  octokit: Octokit;
  /** To spread into a request's parameters. */
  name: { owner: string; repo: string };
  signal: AbortSignal | undefined;
  identity(): Promise<Identity>;
  /** For git, with a fresh token for this repository's contents alone. */
  remote(access: Access): Promise<Remote>;
}

export interface ClientOptions {
  settings: Pick<OperatorSettings, "env" | "github">;
  secrets: Secrets;
  log: Log;
  /** With it, the count of writes outlives the process. */
  store?: Pick<Tables, "records">;
  /** A GitHub Actions job's token, to use in place of an App. */
  token?: string;
}

/** Sends nothing yet. Throws a `UserError` when the credentials are missing or malformed. */
export function createGitHubClient({ settings, secrets, log, store, token }: ClientOptions): GitHubClient {
  const common = { baseUrl: readApiUrl(settings.env), secrets, log };
  const credentials = token ?? readAppCredentials(settings.env);
  if (typeof credentials !== "string") secrets.add(credentials.privateKey);
  const app = createOctokit({
    ...common,
    limiter: createLimiter(settings.github),
    writes: "read",
    token: async (): Promise<string> => (typeof credentials === "string" ? credentials : appJwt(credentials)),
  });
  const authority = token === undefined ? appAuthority(app, secrets) : actionsAuthority(token, secrets);
  const limiters = new Map<number, Limiter>();

  function limiterOf(installation: number): Limiter {
    const limiter =
      limiters.get(installation) ??
      createLimiter(settings.github, store && storedLedger(store.records, installation, log));
    limiters.set(installation, limiter);
    return limiter;
  }

  function repository(address: Address, { priority = "result", signal }: RequestOptions = {}): RepositoryApi {
    const { installation, owner, repo, cloneUrl } = address;
    const limiter = limiterOf(installation);
    const apiToken = (stale?: string): Promise<string> => authority.apiToken(address, stale);
    return {
      octokit: createOctokit({ ...common, limiter, writes: priority, token: apiToken, signal }),
      name: { owner, repo },
      signal,
      identity: authority.identity,
      remote: async (access: Access): Promise<Remote> => ({
        url: cloneUrl,
        token: await authority.gitToken(address, access),
      }),
    };
  }

  return {
    app,
    identity: authority.identity,
    repository,
    figures: (): InstallationFigures[] =>
      [...limiters].map(([installation, limiter]) => ({ installation, ...limiter.figures() })),
  };
}
