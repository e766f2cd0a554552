import type { ModelAccess } from "../../adapters/access.ts";
import type { Agent } from "../../adapters/agent.ts";
import type { Endpoint, ModelFormat } from "../../adapters/providers.ts";
import { addTokens, failureKindForStatus } from "../../adapters/report.ts";
import { openGateway } from "../../model-gateway/gateway.ts";
import type { AgentCard, FailureKind, Tokens } from "../../orchestrator/core/model/values.ts";
import type { AgentResult } from "./assignment.ts";

/** How one attempt reaches its model. */
export interface Connection extends AsyncDisposable {
  credentials: AgentCard["reach"]["credentials"];
  endpoint: Endpoint | null;
  reach: string[];
  /** The tokens that the gateway has seen, by model. */
  metered: ReadonlyMap<string | null, Tokens>;
  /** What the provider's answers to the gateway mean, if they ended in an error. */
  failure(): AgentResult["failure"];
}

interface Listeners {
  onUsage(): void;
  /** The provider has refused, or keeps failing. Left alone, most tools would retry for minutes. */
  onFatalError(): void;
}

export async function connect(agent: Agent, access: ModelAccess, listeners: Listeners): Promise<Connection> {
  const { adapter, configured } = agent;
  const { login, baseUrl, passEnv = [] } = configured.settings;
  const { provider, url, key } = access;
  const own = baseUrl === undefined ? [] : [baseUrl];
  if (login) return direct("login", null, [...(adapter.login?.reach ?? []), ...own]);
  if (provider === null || url === null) return direct(passEnv.length > 0 ? "key" : "none", null, own);

  const { name, format = null, keys, reach = [] } = provider;
  const endpoint = { provider: name, format, url, key: key?.value ?? "", keyVariable: keys[0] ?? "API_KEY" };
  if (format === null) return direct(key === null ? "none" : "key", endpoint, [url, ...reach]);
  return throughGateway(agent.name, { ...endpoint, format }, reach, listeners);
}

function direct(credentials: Connection["credentials"], endpoint: Endpoint | null, reach: string[]): Connection {
  return {
    credentials,
    endpoint,
    reach,
    metered: new Map(),
    failure: () => null,
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}

async function throughGateway(
  agent: string,
  real: Endpoint & { format: ModelFormat },
  reach: string[],
  { onUsage, onFatalError }: Listeners,
): Promise<Connection> {
  const metered = new Map<string, Tokens>();
  let final: AgentResult["failure"] = null;
  function giveUp({ status, retryAfterMs }: { status: number; retryAfterMs?: number }): void {
    final ??= { ...providerFailure(agent, status), ...(retryAfterMs !== undefined && { retryAfterMs }) };
    onFatalError();
  }

  // Some clients insist on seeing the version in the address.
  const version = real.url.endsWith("/v1") ? "/v1" : "";
  const gateway = await openGateway({
    format: real.format,
    upstream: new URL(real.url.slice(0, real.url.length - version.length)),
    key: real.key || undefined,
    onUsage(model: string, tokens: Tokens): void {
      metered.set(model, addTokens(metered.get(model) ?? null, tokens));
      onUsage();
    },
    onRefusal: giveUp,
    onOutage: giveUp,
  });
  return {
    credentials: "gateway",
    endpoint: { ...real, url: gateway.url.origin + version, key: gateway.token },
    reach: [gateway.url.origin, ...reach],
    metered,
    failure(): AgentResult["failure"] {
      const last = gateway.lastStatus === null ? null : providerFailure(agent, gateway.lastStatus);
      return final ?? (last?.kind === "work" ? null : last);
    },
    [Symbol.asyncDispose]: async () => gateway[Symbol.asyncDispose](),
  };
}

function providerFailure(agent: string, status: number): { kind: FailureKind; reason: string } {
  const kind = failureKindForStatus(status);
  const what = {
    auth: "refused its key",
    quota: "says that its rate limit or quota is used up",
    infrastructure: status === 404 ? "does not know its model or address" : "is failing or cannot be reached",
    work: "refused its request",
  }[kind];
  return { kind, reason: `The provider of \`${agent}\` ${what} (HTTP ${status}).` };
}
