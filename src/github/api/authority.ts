import type { Octokit } from "@octokit/rest";
import * as z from "zod";
import type { Secrets } from "../../secrets.ts";
import type { Address } from "../target.ts";

/** Who Divisi is on GitHub. */
export interface Identity {
  appId: number;
  /** The author of its comments, such as `divisi[bot]`. No person can take such a name. */
  login: string;
}

export type Access = "read" | "write";

/** Where tokens come from: an App, or the one token of a GitHub Actions job. */
export interface Authority {
  identity(): Promise<Identity>;
  /** `stale` is a token that GitHub has just refused. */
  apiToken(installation: number, stale?: string): Promise<string>;
  gitToken(address: Address, access: Access): Promise<string>;
}

const TOKEN_LIFE_MS = 3_600_000;
const App = z.object({ id: z.number(), slug: z.string() });
const Minted = z.object({ token: z.string() });

export function appAuthority(app: Octokit, secrets: Secrets): Authority {
  const tokens = new Map<number, { token: string; renewAt: number }>();
  const minting = new Map<number, Promise<string>>();
  let identity: Identity | undefined;

  async function mint(installation: number, scope: object = {}): Promise<string> {
    const { data } = await app.rest.apps.createInstallationAccessToken({ installation_id: installation, ...scope });
    const { token } = Minted.parse(data);
    const known = secrets.add(token);
    setTimeout(() => known[Symbol.dispose](), TOKEN_LIFE_MS).unref();
    return token;
  }

  async function renew(installation: number): Promise<string> {
    try {
      const token = await mint(installation);
      tokens.set(installation, { token, renewAt: Date.now() + TOKEN_LIFE_MS * 0.9 });
      return token;
    } finally {
      minting.delete(installation);
    }
  }

  return {
    async identity(): Promise<Identity> {
      if (!identity) {
        const { id, slug } = App.parse((await app.rest.apps.getAuthenticated()).data);
        identity = { appId: id, login: `${slug}[bot]` };
      }
      return identity;
    },
    async apiToken(installation: number, stale?: string): Promise<string> {
      const held = tokens.get(installation);
      if (held && held.token !== stale && Date.now() < held.renewAt) return held.token;
      const renewal = minting.get(installation) ?? renew(installation);
      minting.set(installation, renewal);
      return renewal;
    },
    gitToken: ({ installation, repo }: Address, access: Access): Promise<string> =>
      mint(installation, { repositories: [repo], permissions: { contents: access } }),
  };
}

/** A job's `GITHUB_TOKEN` acts as GitHub's own Actions App, and can be neither renewed nor narrowed. */
export function actionsAuthority(token: string, secrets: Secrets): Authority {
  secrets.add(token);
  return {
    identity: async (): Promise<Identity> => ({ appId: 15368, login: "github-actions[bot]" }),
    apiToken: async (): Promise<string> => token,
    gitToken: async (): Promise<string> => token,
  };
}
