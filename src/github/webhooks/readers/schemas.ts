// The parts of GitHub's payloads that Divisi reads.
import * as z from "zod";

export const Envelope = z.object({
  installation: z.object({ id: z.number() }).default({ id: 0 }),
  repository: z.object({ full_name: z.string(), clone_url: z.string(), default_branch: z.string() }),
  sender: z.object({ login: z.string(), type: z.string() }),
});
export type Envelope = z.infer<typeof Envelope>;

export const Issue = z.object({
  number: z.number(),
  title: z.string(),
  body: z.string().nullish(),
  user: z.object({ login: z.string() }).nullable(),
  state: z.string(),
  comments: z.number().optional(),
  updated_at: z.string(),
  pull_request: z.object({}).nullish(),
});
export type Issue = z.infer<typeof Issue>;

export const Comment = z.object({
  id: z.number(),
  node_id: z.string().optional(),
  body: z.string(),
  updated_at: z.string(),
  in_reply_to_id: z.number().nullish(),
});
export type Comment = z.infer<typeof Comment>;

const Review = z.object({
  id: z.number(),
  node_id: z.string().optional(),
  body: z.string().nullable(),
  state: z.string(),
  submitted_at: z.string(),
});
const Pull = Issue.extend({ head: z.object({ ref: z.string(), sha: z.string() }) });
const Suite = z.object({
  app: z.object({ id: z.number() }).nullish(),
  head_branch: z.string().nullish(),
  head_sha: z.string(),
  conclusion: z.string().nullish(),
  pull_requests: z.array(z.object({ number: z.number() })).default([]),
});
const CheckRun = Suite.extend({ name: z.string(), external_id: z.string().nullish() });

export const OnIssue = Envelope.extend({ issue: Issue, label: z.object({ name: z.string() }).optional() });
export const OnComment = OnIssue.extend({ comment: Comment });
export const OnPull = Envelope.extend({ pull_request: Pull });
export const OnLine = OnPull.extend({ comment: Comment });
export const OnReview = OnPull.extend({ review: Review });
export const OnSuite = Envelope.extend({ check_suite: Suite });
export const OnCheck = Envelope.extend({
  check_run: CheckRun,
  requested_action: z.object({ identifier: z.string() }).optional(),
});
export const OnStatus = Envelope.extend({
  sha: z.string(),
  state: z.string(),
  branches: z.array(z.object({ name: z.string() })),
});
const Names = z.array(z.object({ full_name: z.string() })).default([]);
export const OnInstallation = z.object({
  installation: z.object({ id: z.number() }),
  repositories: Names,
  repositories_added: Names,
});
