import { onTestFinished } from "vitest";
import { startGitHubStandIn } from "../../src/demo/github/stand-in.ts";
import { createGitHubClient } from "../../src/github/api/client.ts";
import { silentLog } from "../../src/log.ts";
import { createSecrets } from "../../src/secrets.ts";

/** The stand-in with one repository, and the App's client for it, with no server between them. */
export async function clientOnStandIn() {
  const github = await startGitHubStandIn();
  onTestFinished(() => github.stop());
  const repository = await github.addRepository();
  const secrets = createSecrets();
  const settings = { env: github.env(), github: { writeIntervalMs: 0, writesPerHour: 0 } };
  const client = createGitHubClient({ settings, secrets, log: silentLog });
  const { record, installation, cloneUrl } = repository;
  const address = { installation: installation.id, owner: record.owner.login, repo: record.name, cloneUrl };
  return { github, repository, secrets, settings, client, address, api: client.repository(address) };
}
