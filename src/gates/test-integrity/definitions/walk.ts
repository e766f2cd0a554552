import type { Comparison } from "../comparison.ts";

/** Something that a gate runs, which the change altered. An absent one is empty. */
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
  /** Every command that the gates come to run in the parent, one to a line. */
  commands: string;
  /** Make targets that ran in the parent, and now pass for files that are up to date. */
  idleTargets: { path: string; target: string }[];
}

/** The way from one gate's command through all that it runs. */
export interface Walk {
  comparison: Comparison;
  found: Definitions;
  /** Records the definition if it changed. False when a walk has been here before. */
  note(definition: Omit<Definition, "gate">): boolean;
  /** Goes on into these shell commands, which run in this folder. */
  follow(script: string, folder: string): Promise<void>;
}
