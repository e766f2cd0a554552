import { expect, test } from "vitest";
import type { ModelAccess } from "../../src/adapters/access.ts";
import { callCost, totalCost } from "../../src/adapters/prices.ts";
import { anthropic, google, openai, withDefaultModel } from "../../src/adapters/providers.ts";
import { Report } from "../../src/adapters/report.ts";
import { gptme } from "../../src/adapters/tools/gptme.ts";

const key = { variable: "KEY", value: "dummy" };
const access = (more: Partial<ModelAccess> = {}): ModelAccess => ({
  provider: anthropic,
  url: "http://127.0.0.1:9",
  model: null,
  key,
  ...more,
});
const tokens = (input: number, cachedInput = 0, output = 0) => ({ input, cachedInput, output });
const sonnet = "claude-sonnet-4-6";
const own = { [sonnet]: { input: 1, cacheWrite: 2, output: 10 } };

// The dollars follow from the makers' prices for a million tokens.
test.each([
  ["input, cache reads and output", { model: sonnet, tokens: tokens(1e5, 1e5, 1e4) }, {}, {}, 0.3 + 0.03 + 0.15],
  ["cache writes", { model: sonnet, tokens: tokens(1e5), cacheWrite: 1e5 }, {}, {}, 0.375],
  ["writes for an hour", { model: sonnet, tokens: tokens(1e5), cacheWrite: 1e5, cacheWriteHour: 1e5 }, {}, {}, 0.6],
  ["web searches", { model: sonnet, tokens: tokens(0), webSearches: 3 }, {}, {}, 0.03],
  ["a short prompt", { model: "gemini-2.5-pro", tokens: tokens(1e5) }, {}, {}, 0.125],
  ["a long prompt", { model: "gemini-2.5-pro", tokens: tokens(4e5) }, {}, {}, 1],
  ["a priority call", { model: "gpt-6.1-sol", tokens: tokens(1e5), serviceTier: "priority" }, {}, {}, 0.4],
  ["a deployment", { model: "ours", answeredBy: "gpt-4.1-2025-04-14", tokens: tokens(1e5) }, {}, {}, 0.2],
  [
    "Vibe's default model",
    { model: "mistral-vibe-cli-latest", tokens: tokens(1e5, 1e5, 1e4) },
    {},
    {},
    0.15 + 0.015 + 0.075,
  ],
  ["a name behind a proxy", { model: `anthropic/${sonnet}`, tokens: tokens(1e5) }, {}, {}, 0.3],
  [
    "a reseller",
    { model: `us.anthropic.${sonnet}`, tokens: tokens(1e5) },
    { url: "https://bedrock-runtime.us-east-1.amazonaws.com" },
    {},
    0.33,
  ],
  ["the operator's price", { model: sonnet, tokens: tokens(2e6, 1e6, 1e6), cacheWrite: 1e6 }, {}, own, 14],
  ["an unknown model", { model: "constructor", tokens: tokens(1e5) }, {}, {}, null],
  ["a subscription", { model: sonnet, tokens: tokens(1e5) }, { provider: null }, {}, null],
  [
    "one's own server",
    { model: "deepseek-r1", tokens: tokens(1e5) },
    { provider: { ...openai, keyOptional: true }, key: null },
    {},
    null,
  ],
])("the cost of %s", (_, call, more, prices, usd) => {
  expect(callCost(call, access(more), prices)).toEqual(usd === null ? null : expect.closeTo(usd, 9));
});

test("a tool's total is not charged as one long prompt", () => {
  expect(totalCost(tokens(4e6, 1e6 + 1), access({ model: "gemini-2.5-pro" }), {})).toBeCloseTo(5.125, 5);
});

test("every default model has a price", () => {
  const unpriced = [anthropic, openai, google, ...Object.values(withDefaultModel)].flatMap((provider) => {
    const { models = {}, defaultModel = "sonnet" } = provider;
    return [...Object.values(models), models[defaultModel] ?? defaultModel].filter(
      (model) => !callCost({ model, tokens: tokens(1) }, access({ provider, url: provider.baseUrl }), {}),
    );
  });
  expect(unpriced).toEqual([]);
});

test("gptme's tokens count, and not its guess at their price", () => {
  const report = new Report();
  const metadata = { cost: 9, usage: { input_tokens: 100, output_tokens: 20 } };
  gptme.readLine?.(JSON.stringify({ role: "assistant", content: "Done.", metadata }), report);
  expect([report.tokens, report.costUsd]).toEqual([tokens(100, 0, 20), null]);
});
