import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAppAuth } from "@octokit/auth-app";
import { Octokit } from "@octokit/rest";
import { silentLog } from "../../src/util/log.ts";
import type { RepositoryOptions } from "../../testkit/github/actions/repositories.ts";
import { execute } from "../support/command.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { startCheckedGitHub } from "../support/world/github.ts";

export const name = { owner: "acme", repo: "widgets" };

export async function appJwt(credentials: { appId: number; privateKey: string }) {
  return (await createAppAuth(credentials)({ type: "app" })).token;
}

/** The stand-in with one repository, and plain Octokit clients that neither pace nor retry. */
export async function standInWithClient(options: RepositoryOptions = {}) {
  const github = await startCheckedGitHub();
  const repository = await github.addRepository(options);
  const client = (auth: string) => new Octokit({ auth, baseUrl: github.apiUrl, log: silentLog as never });
  const app = client(await appJwt({ appId: github.app.id, privateKey: github.app.privateKey }));
  const mint = async (narrowing: object = {}) =>
    (await app.apps.createInstallationAccessToken({ installation_id: repository.installation.id, ...narrowing })).data
      .token;
  const token = await mint();

  async function clone(password = token) {
    const cwd = scratch();
    const env = { PATH: process.env.PATH, HOME: cwd, GIT_TERMINAL_PROMPT: "0" };
    const identity = ["-c", "user.name=App", "-c", "user.email=app@example.com"];
    const git = (...args: string[]) => execute("git", [...identity, ...args], { cwd, env });
    await git("clone", repository.cloneUrl.replace("//", `//x-access-token:${password}@`), ".");
    async function commit(files: Record<string, string>) {
      writeFiles(cwd, files);
      await git("add", "-A");
      await git("commit", "-m", "Change");
      return (await git("rev-parse", "HEAD")).stdout.trim();
    }
    return { git, commit };
  }

  const sent = () => github.webhooks.deliveries.map(({ event, action }) => (action ? `${event}.${action}` : event));
  return {
    github,
    repository,
    maintainer: repository.maintainer,
    app,
    api: client(token),
    token,
    client,
    mint,
    clone,
    sent,
  };
}

/** A folder of shell scripts, to put on PATH. */
export function programs(scripts: Record<string, string>) {
  const folder = scratch();
  for (const [file, script] of Object.entries(scripts))
    writeFileSync(join(folder, file), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return folder;
}
