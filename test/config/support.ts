import type { PlanContext } from "../../src/config/plan.ts";
import { agentKey } from "../../src/config/settings.ts";
import { UserError } from "../../src/util/errors.ts";

const agents = ["claude", "codex", "open-hands"];

export const context: PlanContext = {
  gates: ["lint", "test"],
  roles: ["backend", "qa"],
  takenIds: ["earlier"],
  agents,
  findAgent: (name) => agents.find((agent) => agent === agentKey(name)) ?? null,
};

/** What the user is told. */
export function refusal(read: () => unknown) {
  let result: unknown;
  try {
    result = read();
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
  throw new Error(`It was accepted as ${JSON.stringify(result)}`);
}
