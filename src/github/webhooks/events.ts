// What is kept of a webhook: the payload of an `inbox` job.
import * as z from "zod";
import { Sha } from "../../orchestrator/core/model/values.ts";
import type { NewJob } from "../../store/queue.ts";
import { Address } from "../target.ts";

const About = z.object({
  address: Address,
  /** The issue or pull request. 0 when the webhook does not say. */
  number: z.number(),
});

const Act = About.extend({
  /** The same for every delivery of one act. */
  key: z.string(),
  /** GitHub's time for it, or ours where the payload has none. */
  at: z.string(),
  sender: z.string(),
  defaultBranch: z.string(),
});

/** The issue or pull request as it was at that moment. */
export const Subject = z.object({
  title: z.string(),
  body: z.string(),
  author: z.string(),
  isOpen: z.boolean(),
  /** How many comments it had, when the payload says. */
  comments: z.number().nullable(),
});
export type Subject = z.infer<typeof Subject>;

const onIssueOrPull = { isPull: z.boolean() };
const onPull = { isPull: z.literal(true) };

/** Something that may start, steer or stop a run. */
export const Trigger = z.discriminatedUnion("kind", [
  Act.extend({
    kind: z.literal("comment"),
    ...onIssueOrPull,
    subject: Subject,
    where: z.enum(["conversation", "thread", "review"]),
    id: z.number(),
    body: z.string(),
    /** The first comment of its review thread. */
    thread: z.number().nullable(),
    /** Its id in GraphQL. */
    node: z.string().optional(),
  }),
  Act.extend({ kind: z.literal("labelled"), isPull: z.literal(false), subject: Subject, label: z.string() }),
  Act.extend({ kind: z.literal("unlabelled"), isPull: z.literal(false), label: z.string() }),
  Act.extend({ kind: z.literal("closed"), ...onIssueOrPull }),
  Act.extend({
    kind: z.literal("button"),
    ...onPull,
    press: z.enum(["retry", "drop", "rerun"]),
    /** Null for "Re-run all checks". */
    check: z.object({ run: z.string(), task: z.string().nullable() }).nullable(),
    branch: z.string().nullable(),
  }),
  Act.extend({ kind: z.literal("changes-requested"), ...onPull }),
  Act.extend({ kind: z.literal("ci-failed"), ...onPull, commit: Sha, branch: z.string() }),
]);
export type Trigger = z.infer<typeof Trigger>;
export type TriggerOf<Kind extends Trigger["kind"]> = Extract<Trigger, { kind: Kind }>;

/** Housekeeping that needs nobody's authority and spends nothing. */
export const Chore = z.discriminatedUnion("kind", [
  About.extend({ kind: z.literal("check-settings"), key: z.string() }),
  About.extend({ kind: z.literal("release") }),
  About.extend({ kind: z.literal("create-label") }),
  About.extend({ kind: z.literal("next-turn") }),
]);
export type Chore = z.infer<typeof Chore>;

export const InboxEvent = z.union([Trigger, Chore]);
export type InboxEvent = z.infer<typeof InboxEvent>;

export function inboxJob(event: InboxEvent): NewJob {
  return { lane: "inbox", payload: event, repository: repositoryOf(event), serial: conversationOf(event) };
}

export function repositoryOf({ address }: Pick<InboxEvent, "address">): string {
  return `${address.owner}/${address.repo}`;
}

export function conversationOf(event: Pick<InboxEvent, "address" | "number">): string {
  return `${repositoryOf(event)}#${event.number}`;
}

/** Whether someone addressed Divisi, and so expects an answer. */
export function isAsked({ kind }: Trigger): boolean {
  return kind === "comment" || kind === "labelled" || kind === "button";
}

interface IssueJson {
  title: string;
  body?: string | null;
  user: { login: string } | null;
  state: string;
  comments?: number;
}

export function subjectOf({ title, body, user, state, comments }: IssueJson): Subject {
  return { title, body: body ?? "", author: user?.login ?? "", isOpen: state === "open", comments: comments ?? null };
}
