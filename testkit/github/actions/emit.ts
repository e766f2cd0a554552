import { findInstallation } from "../accounts.ts";
import { userJson } from "../json/accounts.ts";
import { identifiers } from "../json/fields.ts";
import { repositoryJson } from "../json/repositories.ts";
import type { Account, Repository } from "../model.ts";

/** Sends a webhook, named like `issues.labeled`, if the App is installed there and subscribes to it. */
export function emit(repository: Repository, name: string, sender: Account, fields: object): void {
  const { site } = repository;
  const [event = "", action] = name.split(".");
  const installation = findInstallation(repository);
  if (!installation || !site.app.events.includes(event)) return;
  const payload = {
    action,
    ...fields,
    repository: repositoryJson(repository),
    sender: userJson(site, sender),
    installation: identifiers("IN", installation.id),
  };
  site.webhooks.send({
    event,
    action: action ?? null,
    payload,
    installationId: installation.id,
    repositoryId: repository.id,
  });
}
