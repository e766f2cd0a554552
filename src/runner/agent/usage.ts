import { addTokens } from "../../adapters/report.ts";
import type { Price } from "../../config/settings.ts";
import type { Tokens, Usage } from "../../orchestrator/core/model/values.ts";

/** The higher of what the tool reports and what its tokens cost, so that a tool cannot exceed a budget by under-reporting. */
export function computeUsage(
  reported: Usage,
  metered: ReadonlyMap<string | null, Tokens>,
  model: string | null,
  prices: Record<string, Price>,
): Usage {
  const counts = metered.size > 0 || reported.tokens === null ? [...metered] : [[model, reported.tokens] as const];
  const findPrice = (name: string | null): Price | undefined =>
    name !== null && Object.hasOwn(prices, name) ? prices[name] : undefined;
  const priced = counts.flatMap(([name, tokens]) => {
    const price = findPrice(name) ?? findPrice(model);
    return price === undefined ? [] : [cost(tokens, price)];
  });
  const claimed = reported.costUsd ?? 0;
  const costs = [
    ...(priced.length === 0 ? [] : [priced.reduce((sum, usd) => sum + usd)]),
    // Tools print 0 for a model whose price they do not know.
    ...(claimed > 0 && Number.isFinite(claimed) ? [claimed] : []),
  ];
  return {
    tokens: counts.reduce<Tokens | null>((sum, [, tokens]) => addTokens(sum, tokens), null),
    costUsd: costs.length === 0 ? null : Math.max(...costs),
  };
}

function cost({ input, cachedInput, output }: Tokens, price: Price): number {
  return (input * price.input + cachedInput * (price.cachedInput ?? price.input) + output * price.output) / 1e6;
}
