import { onTestFinished } from "vitest";
import { createGitHubClient } from "../../src/github/api/client.ts";
import { silentLog } from "../../src/util/log.ts";
import { createSecrets } from "../../src/util/secrets.ts";
import { startGitHubStandIn } from "../../testkit/github/stand-in.ts";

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
