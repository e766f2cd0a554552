import { createAppAuth, type InstallationAuthOptions } from "@octokit/auth-app";
import type { Octokit } from "@octokit/rest";
import * as z from "zod";
import type { Secrets } from "../../util/secrets.ts";
import type { RepositoryRef } from "../target.ts";
import type { AppCredentials } from "./credentials.ts";
import { unlessMissing, unlessRefused } from "./errors.ts";

/** Who Divisi is on GitHub. */
export interface Identity {
  appId: number;
  /** The author of its comments, such as `divisi[bot]`. No person can take such a name. */
  login: string;
}

export type Access = "read" | "write";

type TokenOptions = Pick<InstallationAuthOptions, "repositoryNames" | "permissions" | "refresh">;

/** Gives an Octokit that authenticates with this token. */
type Connect = (token: () => Promise<string>) => Octokit;

/** Where tokens come from: an App, or the one token of a GitHub Actions job. */
export interface Auth {
  /** Requests as the App itself. */
  app: Octokit;
  identity(): Promise<Identity>;
  /** `stale` is a token that GitHub has just refused. */
  apiToken(address: RepositoryRef, stale?: string): Promise<string>;
  gitToken(address: RepositoryRef, access: Access): Promise<string>;
  /** For the contents of a further repository, of any owner. Null when the App may not read it. */
  readToken(name: Pick<RepositoryRef, "owner" | "repo">): Promise<string | null>;
}

const tokenLifeMs = 3_600_000;
const App = z.object({ id: z.number(), slug: z.string() });

/** @octokit/auth-app signs and caches. This adds masking, and finds an installation again after a reinstall. */
export function appAuth(credentials: AppCredentials, connect: Connect, secrets: Secrets): Auth {
  const app: Octokit = connect(async () => (await auth({ type: "app" })).token);
  const auth = createAppAuth({ ...credentials, request: app.request });
  const maskedTokens = new Set<string>();
  /** A reinstalled App has a new installation id, while waiting work still has the old one. */
  const reinstalled = new Map<number, number>();
  let identity: Identity | undefined;

  async function installationToken(
    { installation, owner, repo }: Omit<RepositoryRef, "cloneUrl">,
    options: TokenOptions,
  ): Promise<string> {
    const tokenFor = async (installationId: number): Promise<string> =>
      masked((await auth({ type: "installation", installationId, ...options })).token);
    const token = await unlessMissing(tokenFor(reinstalled.get(installation) ?? installation));
    if (token) return token;
    const { id } = (await app.rest.apps.getRepoInstallation({ owner, repo })).data;
    reinstalled.set(installation, id);
    return tokenFor(id);
  }

  /** Never a cached one, which could expire in the middle of a transfer. */
  function gitToken(address: Omit<RepositoryRef, "cloneUrl">, access: Access): Promise<string> {
    const permissions = { contents: access };
    return installationToken(address, { repositoryNames: [address.repo], permissions, refresh: true });
  }

  function masked(token: string): string {
    if (maskedTokens.has(token)) return token;
    maskedTokens.add(token);
    const secret = secrets.add(token);
    setTimeout(() => {
      maskedTokens.delete(token);
      secret[Symbol.dispose]();
    }, tokenLifeMs).unref();
    return token;
  }

  return {
    app,
    async identity(): Promise<Identity> {
      if (!identity) {
        const { id, slug } = App.parse((await app.rest.apps.getAuthenticated()).data);
        identity = { appId: id, login: `${slug}[bot]` };
      }
      return identity;
    },
    async apiToken(address: RepositoryRef, stale?: string): Promise<string> {
      const cached = await installationToken(address, {});
      return cached === stale ? installationToken(address, { refresh: true }) : cached;
    },
    gitToken,
    // A token of its own: one token serves one owner, and GitHub refuses it whole if the App lacks one repository.
    readToken: (name: Pick<RepositoryRef, "owner" | "repo">): Promise<string | null> =>
      unlessRefused(
        app.rest.apps
          .getRepoInstallation(name)
          .then(({ data }) => gitToken({ ...name, installation: data.id }, "read")),
      ),
  };
}

/** A job's `GITHUB_TOKEN` acts as GitHub's own Actions App, and can be neither renewed nor narrowed. */
export function jobAuth(token: string, connect: Connect, secrets: Secrets): Auth {
  secrets.add(token);
  return {
    app: connect(async () => token),
    identity: async (): Promise<Identity> => ({ appId: 15368, login: "github-actions[bot]" }),
    apiToken: async (): Promise<string> => token,
    gitToken: async (): Promise<string> => token,
    readToken: async (): Promise<null> => null,
  };
}
