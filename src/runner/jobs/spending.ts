// What other runs mean for this one: money already spent today, and providers that are cooling down.

import type { Fact } from "../../orchestrator/core/model/events.ts";
import type { Route } from "../../orchestrator/core/model/policy.ts";
import type { Failure } from "../../orchestrator/core/model/values.ts";
import { isSameRoute } from "../../orchestrator/core/routing.ts";
import { later, longestWaitMs } from "../../orchestrator/core/time.ts";
import { agentCalls } from "../../orchestrator/core/views.ts";
import type { Job } from "../../orchestrator/runtime/worker.ts";
import type { Runner } from "./runner.ts";

const shortestCooldownMs = 1000;
const firstCooldownMs = 60_000;
const longestCooldownMs = 30 * 60_000;

export async function budgetReached({ store, settings }: Runner, { run }: Job): Promise<Fact | null> {
  const { repository, policy } = run.terms;
  const today = {
    day: new Date().toISOString().slice(0, 10),
    ...(settings.grants(repository).ownDailyBudget && { repository }),
  };
  const limits = [
    { limit: "run", usd: policy.budgetUsd, filter: { run: run.id } },
    { limit: "day", usd: policy.dailyBudgetUsd, filter: today },
  ] as const;
  for (const { limit, usd, filter } of limits) {
    const spentUsd = usd === null ? 0 : await store.spend.total(filter);
    if (usd !== null && spentUsd >= usd) return { type: "budget.reached", data: { limit, spentUsd } };
  }
  return null;
}

export async function recordSpend(
  { store }: Runner,
  { run, work, lease }: Job,
  agent: string,
  usd: number,
): Promise<void> {
  await store.spend.set({ run: run.id, work, lease, repository: run.terms.repository, agent, usd });
}

export async function coolingDown({ store }: Runner, route: Route): Promise<Failure | null> {
  const until = await store.cooldowns.get(cooldownKey(route));
  return until ? { kind: "quota", reason: `\`${route.agent}\` is cooling down after a rate limit.`, until } : null;
}

export async function startCooldown(
  { store }: Runner,
  { run }: Job,
  route: Route,
  retryAfterMs?: number,
): Promise<string> {
  const met = agentCalls(run).filter(
    (call) => call.launch && call.failure?.kind === "quota" && isSameRoute(call.route, route),
  );
  const until = later(new Date().toISOString(), cooldownMs(met.length, retryAfterMs));
  await store.cooldowns.set(cooldownKey(route), until);
  return until;
}

/** It doubles each time that a run meets the limit, even if the provider keeps saying to come straight back. */
export function cooldownMs(timesMet: number, retryAfterMs?: number): number {
  const first = retryAfterMs === undefined ? firstCooldownMs : shortestCooldownMs;
  const doubled = Math.min(first * 2 ** timesMet, longestCooldownMs);
  return Math.min(Math.max(doubled, retryAfterMs ?? 0), longestWaitMs);
}

/** Providers limit each model apart. */
function cooldownKey({ agent, model }: Route): string {
  return model ? `${agent}/${model}` : agent;
}
