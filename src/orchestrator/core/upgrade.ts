import * as z from "zod";
import { parseEvent, type RunEvent, type StoredEvent } from "./model/events.ts";
import type { LockFiles } from "./model/policy.ts";
import type { KindRules } from "./model/run-kinds.ts";
import { rulesOfVersion } from "./versions.ts";

/**
 * Reads a recorded event, from the store or from a log file, and fills in what its version did not record. Every reader
 * goes through here, so that a live run and its replay see the same event. A new field needs a default in its schema,
 * or a step here. Throws a `UserError` for a run of a newer Divisi.
 */
export function upgradeEvent(event: StoredEvent): RunEvent {
  return parseEvent(event.type === "run.requested" ? { ...event, data: upgradeSpec(event.data) } : event);
}

const Versioned = z.object({ rules: z.number() });
const Version1Spec = z.looseObject({ rules: z.literal(1), command: z.string(), policy: z.looseObject({}) });

function upgradeSpec(data: unknown): unknown {
  // The version comes first, because a newer run may have a shape that this build would call damaged.
  const version = Versioned.safeParse(data).data?.rules;
  if (version !== undefined) rulesOfVersion(version);

  const spec = Version1Spec.safeParse(data).data;
  if (!spec) return data;
  return { ...spec, traits: version1Traits(spec.command), policy: { ...spec.policy, lockFiles: version1LockFiles } };
}

// Version 1 had these two tables in its code. They are frozen: today's are in `lock-files.ts` and `model/run-kinds.ts`.

const version1LockFiles: LockFiles = {
  "package.json": ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
  "pyproject.toml": ["uv.lock", "poetry.lock", "pdm.lock"],
  Pipfile: ["Pipfile.lock"],
  "Cargo.toml": ["Cargo.lock"],
  "go.mod": ["go.sum"],
  Gemfile: ["Gemfile.lock"],
  "composer.json": ["composer.lock"],
};

function version1Traits(command: string): KindRules {
  const hasNoPlan = ["drop", "regate", "carry", "apply"].includes(command);
  return {
    needsApproval: hasNoPlan ? "never" : command === "plan" ? "always" : "by-policy",
    reusesPlan: command === "retry",
    allowsBrokenSetup: ["fix", "auto-fix", "drop"].includes(command),
    landsInOrder: command === "carry",
  };
}
