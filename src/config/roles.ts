import type { Role, Routing } from "../orchestrator/core/model/policy.ts";
import { roleSettings } from "../orchestrator/core/routing.ts";

const builtInRoles = new Map<string, Role>([
  [
    "backend",
    {
      prompt:
        "You work on services and data. Keep public interfaces compatible, handle errors, and check input where it arrives.",
    },
  ],
  [
    "frontend",
    {
      prompt:
        "You work on the user interface. Reuse the existing components and styles, and keep it usable by keyboard and on a small screen.",
    },
  ],
  [
    "qa",
    {
      prompt:
        "You write tests. Test behaviour that a user would see, cover the edges, and make sure that each test can fail.",
    },
  ],
  [
    "docs",
    {
      prompt: "You write documentation. Check each statement against the code, and be brief.",
      tools: ["read", "search", "edit"],
    },
  ],
  [
    "security",
    {
      prompt:
        "You harden code. Fix the cause of a weakness and every other place that has it, and add a test that shows it closed.",
    },
  ],
  [
    "architect",
    {
      prompt:
        "You shape the structure. Prefer the simplest design that serves the request, and keep behaviour as it is unless asked.",
    },
  ],
]);

/** A built-in role with the repository's changes, or one of the repository's own. */
export function resolveRole(routing: Routing, name: string | undefined): Role {
  return { ...builtInRoles.get(name ?? ""), ...roleSettings(routing, name) };
}

export function roleNames(routing: Routing): string[] {
  return [...new Set([...builtInRoles.keys(), ...Object.keys(routing.roles)])];
}
