import type { BareRepository } from "../git/bare-repository.ts";
import type { CheckRun, CommitStatus } from "./checks.ts";
import type { Issue } from "./conversations.ts";
import type { Account, Site } from "./site.ts";

export interface Repository {
  site: Site;
  id: number;
  owner: Account;
  name: string;
  fullName: string;
  private: boolean;
  fork: boolean;
  allowsDrafts: boolean;
  defaultBranch: string;
  git: BareRepository;
  branches: Map<string, string>;
  rules: Rule[];
  roles: Map<string, Role>;
  labels: Label[];
  /** Issues and pull requests, which share their numbers. */
  issues: Issue[];
  checks: CheckRun[];
  statuses: CommitStatus[];
  /** Commits that GitHub signed, because they were made through the API with no author. */
  signedByGitHub: Set<string>;
}

export type Role = "admin" | "maintain" | "write" | "triage" | "read" | "none";

/** A ruleset's rule, in the API's words. */
export interface Rule {
  type: string;
  parameters?: Record<string, unknown>;
  /** A glob. The default is every branch. */
  branches?: string;
  /** The App may bypass it. It is listed all the same. */
  bypass?: boolean;
}

export interface Label {
  id: number;
  name: string;
  color: string;
  description: string | null;
}
