// What model calls cost: the operator's `prices`, and under them the table of @pydantic/genai-prices.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Price } from "../config/settings.ts";
import type { Tokens } from "../orchestrator/core/model/values.ts";
import { type ModelAccess, modelAccess } from "./access.ts";
import type { Agent } from "./agent.ts";

/** What a provider charges one call for. */
export interface CallUsage {
  /** The model that was asked for, and the one that the reply names. */
  model?: string;
  answeredBy?: string;
  tokens: Tokens;
  /** The part of `tokens.input` that was written to the cache, and the part of that which is kept for an hour. */
  cacheWrite?: number;
  cacheWriteHour?: number;
  webSearches?: number;
  /** OpenAI's, such as `priority`. */
  serviceTier?: string;
  /** The call ended before a reply had stated all its counts. */
  isEstimate?: boolean;
}

type Prices = Record<string, Price>;

export const noTokens: Tokens = { input: 0, cachedInput: 0, output: 0 };

/** In US dollars; null when it is unknown. In either table, a model with no price is priced as the agent's model. */
export function callCost(call: CallUsage, access: ModelAccess, prices: Prices): number | null {
  const models = [call.model, call.answeredBy, access.model].flatMap((model) => model ?? []);
  const own = [...models, access.alias].find((model) => model !== undefined && Object.hasOwn(prices, model));
  const price = own === undefined ? undefined : prices[own];
  const listed = (usage: CallUsage): number | null =>
    models.reduce<number | null>((usd, model) => usd ?? listedCost(usage, model, access), null);
  if (!price) return listed(call);
  // The operator's prices are for tokens only.
  const { webSearches } = call;
  return costAt(price, call) + ((webSearches && listed({ tokens: noTokens, webSearches })) ?? 0);
}

/** For the tokens of many calls, whose sum must not be charged as one long prompt. */
export function totalCost({ input, cachedInput, output }: Tokens, access: ModelAccess, prices: Prices): number | null {
  const calls = Math.ceil((input + cachedInput + 1) / 10_000);
  const tokens = { input: input / calls, cachedInput: cachedInput / calls, output: output / calls };
  const usd = callCost({ tokens }, access, prices);
  return usd === null ? null : usd * calls;
}

/** Whether each of the agent's calls can be priced as it ends, which is what holds it to a budget. */
export function isMetered({ adapter, configured }: Agent, requested: string | null, prices: Prices): boolean {
  const access = modelAccess(adapter, configured, requested);
  const usesGateway = !configured.remote && access.provider?.format !== undefined;
  return usesGateway && callCost({ tokens: noTokens }, access, prices) !== null;
}

function costAt(price: Price, { tokens: { input, cachedInput, output }, cacheWrite = 0 }: CallUsage): number {
  const prompt =
    (input - cacheWrite) * price.input +
    cacheWrite * (price.cacheWrite ?? price.input) +
    cachedInput * (price.cachedInput ?? price.input);
  return (prompt + output * price.output) / 1e6;
}

/** Names that the table lacks, and the model that each stands for in its tool's own settings. */
const listedAs = new Map([["mistral-vibe-cli-latest", "mistral-medium-3-5"]]);

const library = "@pydantic/genai-prices";
const requireLibrary = createRequire(import.meta.url);

/** The name and version of the table that prices this access. Null for a subscription, or a server that needs no key. */
export function priceTable(access: ModelAccess): string | null {
  if (!isListed(access)) return null;
  const manifest = readFileSync(join(requireLibrary.resolve(library), "../../package.json"), "utf8");
  return `${library} ${JSON.parse(manifest).version}`;
}

function isListed({ provider, key }: ModelAccess): boolean {
  return provider !== null && (key !== null || !provider.keyOptional || provider.cloud !== undefined);
}

function listedCost(call: CallUsage, name: string, access: ModelAccess): number | null {
  if (!isListed(access)) return null;
  const model = listedAs.get(name) ?? name;
  // The table is a megabyte, which most commands never need.
  const { calcPrice }: typeof import("@pydantic/genai-prices") = requireLibrary(library);
  const { input, cachedInput, output } = call.tokens;
  const usage = {
    input_tokens: input + cachedInput,
    cache_read_tokens: cachedInput,
    cache_write_tokens: call.cacheWrite,
    cache_write_1h_tokens: call.cacheWriteHour,
    output_tokens: output,
    web_searches: call.webSearches,
  };
  const tier = call.serviceTier ?? "";
  const options = ["flex", "priority", "fast"].includes(tier) ? { priceContext: { service_tier: tier } } : {};
  // The table reads `bedrock` as `aws`, and `vertex` as `google`.
  const seller = { providerId: access.provider?.preset?.name, providerApiUrl: access.url ?? undefined };
  // A reseller is known by its preset or its address. Behind any other address, a model costs what its maker charges.
  const found =
    calcPrice(usage, model, { ...options, ...seller }) ??
    calcPrice(usage, model.slice(model.lastIndexOf("/") + 1), options);
  return found?.total_price ?? null;
}
