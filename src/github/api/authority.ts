import type { Octokit } from "@octokit/rest";
import * as z from "zod";
import type { Secrets } from "../../util/secrets.ts";
import type { Address } from "../target.ts";
import { unlessMissing } from "./replies.ts";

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
  apiToken(address: Address, stale?: string): Promise<string>;
  gitToken(address: Address, access: Access): Promise<string>;
}

const tokenLifeMs = 3_600_000;
const App = z.object({ id: z.number(), slug: z.string() });
const Minted = z.object({ token: z.string() });

export function appAuthority(app: Octokit, secrets: Secrets): Authority {
  const tokens = new Map<number, { token: string; renewAt: number }>();
  const minting = new Map<number, Promise<string>>();
  let identity: Identity | undefined;

  async function mint({ installation, owner, repo }: Address, scope: object = {}): Promise<string> {
    const { apps } = app.rest;
    const from = (id: number): Promise<{ data: unknown }> =>
      apps.createInstallationAccessToken({ installation_id: id, ...scope });
    // An App that is installed again has a new id, and work that waited for that still has the old one.
    const { data } =
      (await unlessMissing(from(installation))) ??
      (await from((await apps.getRepoInstallation({ owner, repo })).data.id));
    const { token } = Minted.parse(data);
    const known = secrets.add(token);
    setTimeout(() => known[Symbol.dispose](), tokenLifeMs).unref();
    return token;
  }

  async function renew(address: Address): Promise<string> {
    const { installation } = address;
    try {
      const token = await mint(address);
      tokens.set(installation, { token, renewAt: Date.now() + tokenLifeMs * 0.9 });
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
    async apiToken(address: Address, stale?: string): Promise<string> {
      const { installation } = address;
      const held = tokens.get(installation);
      if (held && held.token !== stale && Date.now() < held.renewAt) return held.token;
      const renewal = minting.get(installation) ?? renew(address);
      minting.set(installation, renewal);
      return renewal;
    },
    gitToken: (address: Address, access: Access): Promise<string> =>
      mint(address, { repositories: [address.repo], permissions: { contents: access } }),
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
