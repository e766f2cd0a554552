import type { Repository } from "./repository.ts";
import type { Account, AppProfile } from "./site.ts";

export interface CheckRun {
  id: number;
  suiteId: number;
  repository: Repository;
  app: AppProfile;
  name: string;
  sha: string;
  externalId: string;
  detailsUrl: string;
  status: "queued" | "completed";
  conclusion: string | null;
  title: string | null;
  summary: string | null;
  text: string | null;
  annotations: Annotation[];
  buttons: { label: string; description: string; identifier: string }[];
  startedAt: string;
  /** Present when GitHub Actions ran it. */
  job?: { id: number; log: string };
}

export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  start_column?: number;
  end_column?: number;
  annotation_level: "notice" | "warning" | "failure";
  message: string;
  title?: string;
  raw_details?: string;
}

export interface CommitStatus {
  id: number;
  sha: string;
  context: string;
  state: "error" | "failure" | "pending" | "success";
  description: string | null;
  author: Account;
  createdAt: string;
}
