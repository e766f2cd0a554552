import { lockFiles } from "./lock-files.ts";
import type { Policy } from "./model/policy.ts";
import type { RunSpec } from "./model/request.ts";
import { KindRules, type RunKind, runKinds } from "./model/run-kinds.ts";
import { rulesVersion } from "./versions.ts";

/** Adds to a new run's spec today's version of the rules, and a copy of each table that they read. */
export function withCurrentRules<Spec extends { command: RunKind; policy: Policy }>(
  spec: Spec,
): Spec & Pick<RunSpec, "rules" | "traits" | "policy"> {
  const traits = KindRules.parse(runKinds[spec.command]);
  return { ...spec, rules: rulesVersion, traits, policy: { ...spec.policy, lockFiles } };
}
