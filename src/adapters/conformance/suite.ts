import type { FailureKind } from "../../orchestrator/model/values.ts";
import type { Adapter } from "../definition.ts";
import type { ConformanceCase } from "./case.ts";

/** `run` throws when the adapter does not conform. */
export interface ConformanceCheck {
  name: string;
  run(): Promise<void>;
}

/** What every adapter must pass, through the real launcher. Hand each check to any test framework. */
export function conformanceChecks(adapter: Adapter, standIn: ConformanceCase): ConformanceCheck[] {
  // Every plugin imports this package, and should not pay for loading the runner.
  const checks = (): Promise<typeof import("./checks.ts")> => import("./checks.ts");
  const plans = { name: "answers as a planner", run: async () => (await checks()).plans(adapter, standIn) };
  return [
    {
      name:
        standIn.delivers === "plan" ? "delivers a plan and changes nothing" : "gets its prompt and delivers a change",
      run: async () => (await checks()).works(adapter, standIn),
    },
    ...(adapter.canPlan === false ? [] : [plans]),
    ...(Object.keys(standIn.tool?.failures ?? {}) as FailureKind[]).map((kind) => ({
      name: `tells a failure of kind ${kind}`,
      run: async () => (await checks()).fails(adapter, standIn, kind),
    })),
  ];
}
