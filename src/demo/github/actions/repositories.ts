import { join } from "node:path";
import { accountOf, installationOf } from "../accounts.ts";
import { BareRepository } from "../git/bare-repository.ts";
import { gitEnvironment } from "../git/environment.ts";
import { commitFiles, type Files } from "../git/write.ts";
import { identifiers, installationJson, userJson } from "../json/accounts.ts";
import type { Account, Installation, Repository, Rule, Site } from "../model.ts";

export interface RepositoryOptions {
  /** `owner/name`. */
  name?: string;
  files?: Files;
  defaultBranch?: string;
  private?: boolean;
  allowsDrafts?: boolean;
  rules?: Rule[];
  /** Whether the App is on it from the start, with no webhook to say so. The default is true. */
  installed?: boolean;
}

export async function createRepository(site: Site, options: RepositoryOptions): Promise<Repository> {
  const { name: fullName = "acme/widgets", files = { "README.md": "# Widgets\n" }, defaultBranch = "main" } = options;
  const [owner = "", name = ""] = fullName.split("/");
  const id = site.nextId();
  const git = new BareRepository(join(site.folder, `${id}.git`), gitEnvironment(site.folder));
  await git.run(["init", "--bare", "--template=", `--initial-branch=${defaultBranch}`]);
  const sha = await commitFiles(git, {
    parent: undefined,
    files,
    message: "Begin",
    author: accountOf(site, "maintainer"),
  });
  await git.run(["update-ref", `refs/heads/${defaultBranch}`, sha]);

  const repository: Repository = {
    site,
    id,
    owner: accountOf(site, owner, "Organization"),
    name,
    fullName,
    private: options.private ?? true,
    fork: false,
    allowsDrafts: options.allowsDrafts ?? true,
    defaultBranch,
    git,
    branches: new Map([[defaultBranch, sha]]),
    rules: options.rules ?? [],
    roles: new Map([
      ["maintainer", "write"],
      ["triager", "triage"],
      ["reader", "read"],
    ]),
    labels: [],
    issues: [],
    checks: [],
    statuses: [],
    signedByGitHub: new Set(),
  };
  site.repositories.push(repository);
  if (options.installed ?? true) addToInstallation(repository);
  return repository;
}

export function install(repository: Repository, sender: Account): void {
  const installation = addToInstallation(repository);
  const { id, name, fullName } = repository;
  const listed = [{ ...identifiers("R", id), name, full_name: fullName, private: repository.private }];
  const added = { repository_selection: "selected", repositories_added: listed, repositories_removed: [] };
  const [event, fields] =
    installation.repositories.size === 1
      ? ["installation.created", { repositories: listed }]
      : ["installation_repositories.added", added];
  announceInstallation(repository.site, installation, event, sender, { ...fields, requester: null });
}

/** Takes the App off every repository of this one's owner. */
export function uninstall(repository: Repository, sender: Account): void {
  const { site } = repository;
  const installation = installationOf(repository);
  if (!installation) return;
  site.installations.splice(site.installations.indexOf(installation), 1);
  announceInstallation(site, installation, "installation.deleted", sender, {});
}

function addToInstallation(repository: Repository): Installation {
  const { site, owner } = repository;
  let installation = site.installations.find(({ account }) => account === owner);
  if (!installation) {
    installation = {
      id: site.nextId(),
      account: owner,
      permissions: { ...site.app.permissions },
      repositories: new Set(),
    };
    site.installations.push(installation);
  }
  installation.repositories.add(repository);
  return installation;
}

function announceInstallation(
  site: Site,
  installation: Installation,
  name: string,
  sender: Account,
  fields: object,
): void {
  const [event = "", action = ""] = name.split(".");
  const payload = {
    action,
    ...fields,
    installation: installationJson(site, installation),
    sender: userJson(site, sender),
  };
  site.webhooks.send({ event, action, payload, installationId: installation.id, repositoryId: null });
}
