import type { Comparison } from "../comparison.ts";

/** Something that a gate runs, which the change altered. A missing side is empty. */
export interface Definition {
  gate: string;
  kind: "commands" | "prerequisites" | "shell-test" | "program";
  label: string;
  path: string;
  /** Where its commands run. */
  folder: string;
  before: string;
  after: string;
}

export interface Definitions {
  altered: Definition[];
  /** Files that a gate runs which are themselves tests. */
  testScripts: string[];
  /** Every command that the gates run in the parent, directly or not, one per line. */
  commands: string;
  /** Make targets that ran in the parent, and are now skipped as up-to-date files. */
  skippedTargets: { path: string; target: string }[];
}

/** A traversal of everything that one gate's command runs. */
export interface Walk {
  comparison: Comparison;
  found: Definitions;
  /** Records the definition if it changed. False if it was already visited. */
  record(definition: Omit<Definition, "gate">): boolean;
  /** Continues into these shell commands, which run in this folder. */
  follow(script: string, folder: string): Promise<void>;
}
