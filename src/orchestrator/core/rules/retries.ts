import { plural } from "../../../util/text.ts";
import type { Route } from "../model/policy.ts";
import type { AgentCall } from "../model/state.ts";
import { Effort, type Failure } from "../model/values.ts";
import { isSameRoute } from "../routing.ts";
import { later, longestWaitMs } from "../time.ts";

export type NextTry =
  | { next: "start"; route: Route; reason: string }
  | { next: "wait"; until: string; reason: string }
  | { next: "stop"; status: "failed" | "skipped"; reason: string };

interface Failed {
  route: Route;
  failure: Failure;
  at: string;
}

/** The pause after each failure in a row that is the machine's or the provider's. After the last, the route is given up. */
const outagePausesMs = [1000, 5000, 30_000, 120_000];
const defaultCooldownMs = 60_000;

/** How to spend the next attempt of a task or a planner whose calls have all failed. */
export function nextTry(routes: Route[], calls: AgentCall[], allowance: number, now: string): NextTry {
  const history = calls.flatMap(({ route, failure, finishedAt }) =>
    failure ? [{ route, failure, at: finishedAt ?? now }] : [],
  );
  const last = history.at(-1);
  if (!routes[0]) return { next: "stop", status: "failed", reason: "No agent is chosen. Set `agent` in the settings." };
  if (!last) return { next: "start", route: routes[0], reason: "It is the first try." };

  const spent = history.filter(({ failure }) => failure.kind === "work");
  const lastSpent = spent.at(-1);
  if (lastSpent && spent.length >= allowance)
    return { next: "stop", status: "failed", reason: lastSpent.failure.reason };

  const open = inOrderOfPreference(routes, last, spent.length).filter((route) => !isHopeless(route, history));
  if (open.length === 0) {
    const repeated =
      last.failure.kind === "work" ? " The same failure came twice, and no other agent is left to try." : "";
    return { next: "stop", status: "failed", reason: last.failure.reason + repeated };
  }

  const waitingSince = history[history.findLastIndex(({ failure }) => failure.kind === "work") + 1]?.at ?? now;
  const deadline = later(waitingSince, longestWaitMs);
  // One route's cool-down may always end while another is being refused, so readiness alone would never expire.
  const ready = last.at < deadline && open.find((route) => readyAt(route, history) <= now);
  if (ready) {
    const reason = `The last try ended in a failure of kind ${last.failure.kind}, with ${plural(spent.length, "attempt")} used.`;
    return { next: "start", route: { ...ready, effort: raised(ready.effort, spent.length - 1) }, reason };
  }

  if (now >= deadline)
    return { next: "stop", status: "skipped", reason: `The wait expired after 24 hours. ${last.failure.reason}` };
  const [until = deadline] = [deadline, ...open.map((route) => readyAt(route, history))].sort();
  return { next: "wait", until, reason: last.failure.reason };
}

/** The first retry stays with its agent, which has the evidence. Later ones move along. */
function inOrderOfPreference(routes: Route[], last: Failed, spent: number): Route[] {
  const index = Math.max(
    0,
    routes.findIndex((route) => isSameRoute(route, last.route)),
  );
  const [earlier, current, further] = [routes.slice(0, index), routes.slice(index, index + 1), routes.slice(index + 1)];
  const movesOn = last.failure.kind === "work" && spent >= 2;
  return movesOn ? [...further, ...current, ...earlier] : [...current, ...further, ...earlier];
}

function isHopeless(route: Route, history: Failed[]): boolean {
  if (history.some((failed) => failed.route.agent === route.agent && failed.failure.kind === "auth")) return true;
  const own = ownHistory(route, history);
  const signatures = own
    .filter(({ failure }) => failure.kind === "work")
    .map(({ failure }) => `${failure.reason} ${failure.fingerprint}`);
  return new Set(signatures).size < signatures.length || outagesInARow(own) > outagePausesMs.length;
}

function readyAt(route: Route, history: Failed[]): string {
  const own = ownHistory(route, history);
  const last = own.at(-1);
  if (last?.failure.kind === "quota") return last.failure.until ?? later(last.at, defaultCooldownMs);
  if (last?.failure.kind === "infrastructure") return later(last.at, outagePausesMs[outagesInARow(own) - 1] ?? 0);
  return "";
}

function ownHistory(route: Route, history: Failed[]): Failed[] {
  return history.filter((failed) => isSameRoute(failed.route, route));
}

function outagesInARow(own: Failed[]): number {
  return own.length - 1 - own.findLastIndex(({ failure }) => failure.kind !== "infrastructure");
}

function raised(effort: Effort | null, steps: number): Effort | null {
  if (steps <= 0) return effort;
  return Effort.options[Effort.options.indexOf(effort ?? "medium") + steps] ?? "max";
}
