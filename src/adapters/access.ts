import type { AgentSettings } from "../config/settings.ts";
import { isWebAddress } from "../util/text.ts";
import type { Adapter, Configured } from "./definition.ts";
import { conventionalUrl, type Provider } from "./providers.ts";

/** The model that an agent will use, and the provider, address and key that it gets it with. */
export interface ModelAccess {
  model: string | null;
  provider: Provider | null;
  url: string | null;
  key: { variable: string; value: string } | null;
}

export function modelAccess(adapter: Adapter, agent: Configured, requested: string | null): ModelAccess {
  const { settings, env } = agent;
  const named = alias(settings.models, requested ?? settings.model ?? null);
  if (settings.login) return { model: alias(adapter.models, named), provider: null, url: null, key: null };

  const providers = adapter.providers ?? [];
  // A plan may name a model, and must not send another provider's key to the operator's address or the reverse.
  const pinned = settings.baseUrl !== undefined || settings.keyEnv !== undefined;
  const keyed = providers.filter((candidate) => findKey(candidate, agent) !== null);
  const provider =
    (pinned ? undefined : namedProvider(providers, named)) ??
    operatorsProvider(providers, settings) ??
    keyed.find(({ format }) => settings.baseUrl !== undefined && format !== undefined) ??
    keyed[0] ??
    providers[0];
  if (provider === undefined) return { model: alias(adapter.models, named), provider: null, url: null, key: null };

  const bare =
    named !== null && namedProvider(providers, named) === provider ? named.slice(provider.name.length + 1) : named;
  const url = settings.baseUrl ?? (env[provider.baseUrlVariable ?? ""] || provider.baseUrl);
  return {
    model: alias({ ...adapter.models, ...provider.models }, bare ?? provider.defaultModel ?? null),
    provider,
    url: url !== null && isWebAddress(url) ? conventionalUrl(url, provider.format) : null,
    key: findKey(provider, agent),
  };
}

/** Whether the adapter has several providers, and the operator's `model` names none of them. */
export function isProviderUnspecified({ providers = [] }: Adapter, settings: AgentSettings): boolean {
  return providers.length > 1 && operatorsProvider(providers, settings) === undefined;
}

function operatorsProvider(providers: Provider[], { model, models }: AgentSettings): Provider | undefined {
  return namedProvider(providers, alias(models, model ?? null));
}

function namedProvider(providers: Provider[], model: string | null): Provider | undefined {
  return providers.length > 1 ? providers.find(({ name }) => model?.startsWith(`${name}/`)) : undefined;
}

export function keyVariables(provider: Provider, { settings }: Configured): string[] {
  return settings.keyEnv === undefined ? provider.keys : [settings.keyEnv];
}

function findKey(provider: Provider, agent: Configured): ModelAccess["key"] {
  for (const variable of keyVariables(provider, agent)) {
    const value = agent.env[variable]?.trim();
    if (value) return { variable, value };
  }
  return null;
}

function alias(models: Record<string, string> | undefined, model: string | null): string | null {
  return model !== null && models !== undefined && Object.hasOwn(models, model) ? (models[model] ?? model) : model;
}
