// How far an adapter can be trusted to drive the tool that is installed.
import semver from "semver";
import type { AgentCard } from "../orchestrator/core/model/values.ts";
import type { Adapter } from "./definition.ts";

/** No test has its real tool do a task. */
export function isExperimental({ evidence }: Adapter): boolean {
  return evidence === "docs";
}

/** The fields of an agent's card that say where it goes beyond what was tried. */
export function untried(adapter: Adapter, version: string | null): Pick<AgentCard, "isExperimental" | "triedVersion"> {
  if (isExperimental(adapter)) return { isExperimental: true };
  const { evidenceVersion = "" } = adapter;
  // Other forms name a server or several tools, and not the command that gave its version.
  return /^\d/.test(evidenceVersion) && isFar(evidenceVersion, version) ? { triedVersion: evidenceVersion } : {};
}

/** These tools release every few days, some by their second number and some by their third. */
function isFar(triedVersion: string, version: string | null): boolean {
  const [tried, installed] = [semver.coerce(triedVersion), semver.coerce(version)];
  if (!tried || !installed) return false;
  const distance = (part: "major" | "minor" | "patch"): number => Math.abs(tried[part] - installed[part]);
  return distance("major") >= 1 || distance("minor") >= 10 || distance("patch") >= 100;
}
