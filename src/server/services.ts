import { resolve } from "node:path";
import { loadAgents } from "../adapters/registry.ts";
import { type AuditKeys, loadAuditKeys } from "../audit/keys.ts";
import type { OperatorSettings } from "../config/settings.ts";
import { createMirrors } from "../git/mirrors.ts";
import type { Services } from "../orchestrator/runtime/driver.ts";
import type { Launcher } from "../sandbox/process/launch.ts";
import { createLauncher } from "../sandbox/process/launcher.ts";
import { openStore } from "../store/open.ts";
import { becomeOwner, type Owner } from "../store/owner.ts";
import type { Log } from "../util/log.ts";
import { createSecrets } from "../util/secrets.ts";
import { removeLeftovers } from "../worktrees/leftovers.ts";

interface OwnedServices extends Services, AsyncDisposable {
  owner: Owner;
}

const ownSecrets = [
  "PRIVATE_KEY",
  "WEBHOOK_SECRET",
  "GITHUB_TOKEN",
  "DIVISI_AUDIT_KEY",
  "DIVISI_ADMIN_TOKEN",
  "DIVISI_DATABASE_URL",
];

/** Opens this machine's state for a process that works on runs, and clears away what dead ones left. */
export async function openServices(
  settings: OperatorSettings,
  log: Log,
  hasOtherRunners: boolean,
): Promise<OwnedServices> {
  const { home, env, databaseUrl } = settings;
  const agents = await loadAgents(settings);
  const secrets = createSecrets();
  const agentKeys = agents.names().flatMap((name) => agents.find(name)?.secretVariables ?? []);
  for (const variable of [...ownSecrets, ...agentKeys, ...settings.passedVariables]) secrets.add(env[variable]);

  const owner = await becomeOwner(home);
  try {
    // The store first: on PostgreSQL it frees the jobs of dead owners, who are forgotten in the next step.
    const store = await openStore({ home, databaseUrl, owner: owner.id, log });
    await removeLeftovers(home).catch((error: unknown) => store.close().then(() => Promise.reject(error)));
    const close = (): Promise<void> => store.close().finally(() => owner[Symbol.dispose]());
    const mirrors = createMirrors({ home, owner });
    return {
      settings,
      store,
      mirrors,
      secrets,
      log,
      owner,
      availableAgents: { agents, hasOtherRunners },
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    owner[Symbol.dispose]();
    throw error;
  }
}

export function auditKeysOf({ settings, secrets }: Services): AuditKeys {
  const keys = loadAuditKeys(settings.home, settings.env.DIVISI_AUDIT_KEY);
  secrets.add(keys.hmac);
  return keys;
}

/** Nobody watches a service, so without a working sandbox it refuses to start. */
export function serviceLauncher({ settings, secrets, owner }: OwnedServices): Promise<Launcher> {
  const hidden = [resolve(".env"), settings.env.PRIVATE_KEY_PATH, settings.signing?.sshKey].flatMap((path) =>
    path ? resolve(path) : [],
  );
  return createLauncher({ settings, secrets, owner: owner.id, hidden });
}
