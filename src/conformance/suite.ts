import type { Adapter } from "../adapters/definition.ts";
import type { FailureKind } from "../orchestrator/core/model/values.ts";
import type { Observed } from "./attempt.ts";
import type { ConformanceCase } from "./case.ts";

/** `run` throws when the adapter does not conform. */
export interface ConformanceCheck {
  name: string;
  run(): Promise<void>;
}

/** What every adapter must pass, through the real launcher. Hand each check to any test framework. */
export function conformanceChecks(adapter: Adapter, standIn: ConformanceCase): ConformanceCheck[] {
  type Checks = typeof import("./checks.ts");
  // Every plugin imports this package, and should not pay for loading the runner.
  const check = (name: string, run: (checks: Checks) => Promise<void>): ConformanceCheck => ({
    name,
    run: async () => run(await import("./checks.ts")),
  });
  let started: Promise<Observed> | undefined;
  const task = ({ attempt }: Checks): Promise<Observed> => (started ??= attempt(adapter, standIn, { phase: "task" }));

  const works = check(
    standIn.delivers === "plan" ? "delivers a plan and changes nothing" : "gets its prompt and delivers a change",
    async (checks) => checks.works(await task(checks), standIn),
  );
  const keepsClaims = check("hands on MCP servers, effort and a role's tools as far as it claims", async (checks) =>
    checks.keepsClaims(await task(checks), adapter, standIn),
  );
  const plans = check("answers as a planner", async ({ attempt, plans }) =>
    plans(await attempt(adapter, standIn, { phase: "plan" })),
  );
  const failures = (Object.keys(standIn.tool?.failures ?? {}) as FailureKind[]).map((kind) =>
    check(`tells a failure of kind ${kind}`, async ({ attempt, fails }) =>
      fails(await attempt(adapter, standIn, { phase: "task", failing: kind }), kind),
    ),
  );
  return [works, keepsClaims, ...(adapter.canPlan === false ? [] : [plans]), ...failures];
}
