import type { Label, Repository } from "./repository.ts";
import type { Account } from "./site.ts";

export interface Written {
  id: number;
  author: Account;
  body: string;
  createdAt: string;
  updatedAt: string;
  /** Who changed the body, oldest first. */
  editors?: Account[];
  reactions: Reaction[];
}

export interface Reaction {
  id: number;
  author: Account;
  content: string;
}

export interface Issue extends Written {
  repository: Repository;
  number: number;
  title: string;
  state: "open" | "closed";
  deleted: boolean;
  labels: Label[];
  comments: Comment[];
}

export interface Comment extends Written {
  /** What it said before each edit, oldest first. */
  earlierBodies: string[];
}

export interface Pull extends Issue {
  head: { repository: Repository; branch: string; sha: string };
  /** As on GitHub, `sha` is where the base was when the head last moved. */
  base: { branch: string; sha: string };
  draft: boolean;
  mergeCommit: string | null;
  reviews: Review[];
  reviewComments: ReviewComment[];
}

export interface Review extends Written {
  state: "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED";
  commit: string;
}

export interface ReviewComment extends Written {
  reviewId: number;
  path: string;
  line: number;
  startLine: number | null;
  commit: string;
  diffHunk: string;
  inReplyTo: number | undefined;
  /** Of the thread. It is kept on the first comment. */
  resolved: boolean;
}

export function isPull(issue: Issue): issue is Pull {
  return "head" in issue;
}
