import { whyNotReadOnly } from "../../adapters/read-only.ts";
import type { Agents } from "../../adapters/registry.ts";
import type { PlanContext } from "../../config/plan.ts";
import { roleNames } from "../../config/roles.ts";
import { UserError } from "../../util/errors.ts";
import { listed } from "../../util/text.ts";
import type { AgentRoute, Choice, Policy } from "../core/model/policy.ts";
import { reviewerRoutes } from "../core/routing.ts";

/** The agents that a run can be routed to. */
export interface AvailableAgents {
  agents: Agents;
  /** Whether other machines may run them. If so, an agent that is missing here is no problem: its job waits for a runner. */
  hasOtherRunners: boolean;
}

export function resolveAgentName({ agents }: AvailableAgents, name: string, where: string): string {
  const agent = agents.find(name);
  if (agent) return agent.name;
  throw new UserError({
    cause: `${where} names the agent \`${name}\`, which is not known.`,
    remedy: `${usableAgents(agents)} \`divisi agents\` lists them all, and the operator can add more in server.yml.`,
  });
}

export function planContext(agents: Agents, policy: Policy, takenIds: string[]): PlanContext {
  return {
    gates: policy.gates.map(({ name }) => name),
    roles: roleNames(policy.routing),
    takenIds,
    agents: agents.usable().map(({ name }) => name),
    findAgent: (name) => agents.find(name)?.name ?? null,
  };
}

/** Why these routes cannot be used. An unusable agent is never silently replaced by another. */
export function routeProblems(
  { agents, hasOtherRunners }: AvailableAgents,
  routes: (AgentRoute | Choice)[],
  promptBytes: number = 0,
): string[] {
  const problems = routes.flatMap(({ agent: name, model }) => {
    const agent = name === undefined ? null : agents.find(name);
    if (!agent) return [];
    const obstacle = hasOtherRunners ? null : agent.obstacle();
    if (obstacle) return `The agent \`${name}\` cannot be used. ${obstacle} ${usableAgents(agents)}`;
    if (model && !agent.choosesModel)
      return `The agent \`${name}\` cannot choose a model. Take \`${model}\` out, or use another agent.`;
    if (promptBytes > (agent.maxPromptBytes ?? Number.POSITIVE_INFINITY)) {
      return `The request is too long for \`${name}\`, which takes a prompt of at most ${agent.maxPromptBytes} bytes. Shorten it, or use another agent.`;
    }
    return [];
  });
  return [...new Set(problems)];
}

/** The policy for the review of a fork: nothing to run, and no agent that can do more than read. Throws if the reviewer can. */
export function forkPolicy({ agents }: AvailableAgents, policy: Policy): Policy {
  function problemWith({ agent: name, model = null }: { agent: string; model?: string | null }): string | null {
    const agent = agents.find(name);
    return agent ? whyNotReadOnly(agent, model) : null;
  }
  const [reviewer] = reviewerRoutes(policy.routing);
  const problem = reviewer && problemWith(reviewer);
  if (problem) throw new UserError({ cause: "The review did not start.", remedy: problem });
  const fallback = policy.routing.fallback.filter((choice) => !problemWith(choice));
  return { ...policy, setup: null, gates: [], services: [], routing: { ...policy.routing, fallback } };
}

export function usableAgents(agents: Agents): string {
  const names = agents.usable().map(({ name }) => name);
  return names.length > 0 ? `Usable here: ${listed(names, 60)}.` : "No agent is usable here.";
}
