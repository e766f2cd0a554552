import type { ModelAccess } from "../../adapters/access.ts";
import type { Agent, AgentResult } from "../../adapters/agents.ts";
import type { Endpoint } from "../../adapters/providers.ts";
import type { AgentCard, Tokens } from "../../orchestrator/model/values.ts";
import type { Secrets } from "../../secrets.ts";

/** How one attempt reaches its model. */
export interface Connection extends AsyncDisposable {
  credentials: AgentCard["reach"]["credentials"];
  endpoint: Endpoint | null;
  reach: string[];
  /** The tokens that the gateway has seen, by model. */
  metered(): Map<string | null, Tokens>;
  /** What the provider's last answer to the gateway means, if it was an error. */
  failure(): AgentResult["failure"];
}

export interface Listeners {
  secrets: Secrets;
  onUsage(): void;
  /** The provider has refused for good. */
  onRefusal(): void;
}

export async function connect(agent: Agent, access: ModelAccess, _listeners: Listeners): Promise<Connection> {
  const { adapter, configured } = agent;
  const { login, baseUrl, passEnv = [] } = configured.settings;
  const { provider, url, key } = access;
  const own = baseUrl === undefined ? [] : [baseUrl];
  if (login) return direct("login", null, [...(adapter.login?.reach ?? []), ...own]);
  if (provider === null || url === null) return direct(passEnv.length > 0 ? "key" : "none", null, own);

  const endpoint = {
    provider: provider.name,
    format: provider.format ?? null,
    url,
    key: key?.value ?? "",
    keyVariable: provider.keys[0] ?? "API_KEY",
  };
  return direct(key === null ? "none" : "key", endpoint, [url, ...(provider.reach ?? [])]);
}

function direct(credentials: Connection["credentials"], endpoint: Endpoint | null, reach: string[]): Connection {
  return {
    credentials,
    endpoint,
    reach,
    metered: () => new Map(),
    failure: () => null,
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}
