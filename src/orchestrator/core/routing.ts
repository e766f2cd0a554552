import type { TaskOutline } from "./model/plan.ts";
import type { AgentRoute, Choice, Role, Routing } from "./model/policy.ts";

type RoutingRules = [rule: AgentRoute["rule"], choice: Choice][];

/** The routes that a task may take: its own (or those that race for it), then the fallbacks. */
export function taskRoutes(routing: Routing, task: TaskOutline): AgentRoute[] {
  const rules: RoutingRules = [
    ["command", routing.command],
    ["task", task],
    ["role", roleSettings(routing, task.role)],
    ...defaultRules(routing),
  ];
  const racing = raceRoutes(routing, task).map((agent) => routeTo(rules, agent, "race"));
  return withFallbacks(routing, rules, racing.length > 0 ? racing : firstMatch(rules));
}

/** `--agent` wins over a race, as it does over every other rule. */
export function raceRoutes(routing: Routing, task: TaskOutline): string[] {
  return routing.command.agent ? [] : (task.race ?? []);
}

export function plannerRoutes(routing: Routing): AgentRoute[] {
  const rules: RoutingRules = [["command", routing.command], ["planner", routing.planner], ...defaultRules(routing)];
  return withFallbacks(routing, rules, firstMatch(rules));
}

/** A reviewer that the settings name wins over `--agent`, so that choosing who works does not choose who judges. */
export function reviewerRoutes(routing: Routing): AgentRoute[] {
  const { command, planner, reviewer = {} } = routing;
  const chosen: RoutingRules = [
    ["command", command],
    ["reviewer", reviewer],
  ];
  const rules: RoutingRules = [
    ...(reviewer.agent ? chosen.toReversed() : chosen),
    ["planner", planner],
    ...defaultRules(routing),
  ];
  return withFallbacks(routing, rules, firstMatch(rules));
}

export function roleSettings(routing: Routing, role: string | undefined): Role {
  return (role !== undefined && Object.hasOwn(routing.roles, role) && routing.roles[role]) || {};
}

export function isSameRoute(a: AgentRoute, b: AgentRoute): boolean {
  return a.agent === b.agent && a.model === b.model;
}

function defaultRules({ environment, repository, operator, auto }: Routing): RoutingRules {
  return [
    ["environment", environment],
    ["repository", repository],
    ["operator", operator],
    ["auto", auto],
  ];
}

function firstMatch(rules: RoutingRules): AgentRoute[] {
  const [rule, choice] = rules.find(([, { agent }]) => agent) ?? [];
  return rule && choice?.agent ? [routeTo(rules, choice.agent, rule)] : [];
}

/** A model belongs to the agent named beside it, or else to the one that the later rules choose. */
function routeTo(rules: RoutingRules, agent: string, rule: AgentRoute["rule"]): AgentRoute {
  const choices = rules.map(([, choice]) => choice);
  const ownerFrom = (index: number): string | undefined => choices.slice(index).find((later) => later.agent)?.agent;
  const model = choices.find((choice, index) => choice.model && (ownerFrom(index) ?? agent) === agent)?.model;
  return { agent, model: model ?? null, effort: firstEffort(rules), rule };
}

function firstEffort(rules: RoutingRules): AgentRoute["effort"] {
  return rules.find(([, { effort }]) => effort)?.[1].effort ?? null;
}

function withFallbacks(routing: Routing, rules: RoutingRules, own: AgentRoute[]): AgentRoute[] {
  if (own.length === 0) return [];
  const fallbacks = routing.fallback.map(
    ({ agent, model, effort }): AgentRoute => ({
      agent,
      model: model ?? null,
      effort: effort ?? firstEffort(rules),
      rule: "fallback",
    }),
  );
  return [...own, ...fallbacks].filter((route, index, all) => all.findIndex((it) => isSameRoute(it, route)) === index);
}
