// GitHub's payloads become events here. Most webhooks become none.
import * as z from "zod";
import { buttons, parseExternalId } from "../publish/check-ids.ts";
import type { Address } from "../target.ts";
import type { InboxEvent, Subject, Trigger } from "./events.ts";
import {
  type Comment,
  type Envelope,
  type Issue,
  OnCheck,
  OnComment,
  OnInstallation,
  OnIssue,
  OnLine,
  OnPull,
  OnReview,
  OnStatus,
  OnSuite,
} from "./payload-schemas.ts";
import { SETTINGS_CHECK } from "./settings-check.ts";

export interface Webhook {
  guid: string;
  name: string;
  payload: unknown;
}

export function eventsOf(webhook: Webhook, appId: number): InboxEvent[] {
  const { action } = z.object({ action: z.string().optional() }).parse(webhook.payload);
  const name = action ? `${webhook.name}.${action}` : webhook.name;
  if (!isHeard(name)) return [];
  return readers[name]({ ...webhook, appId }).filter((event) => event !== false);
}

/** `name` is such as `issues.labeled`. */
export function isHeard(name: string): name is keyof typeof readers {
  return Object.hasOwn(readers, name);
}

type Incoming = Webhook & { appId: number };
type Reader = (webhook: Incoming) => (InboxEvent | false)[];

const readers = {
  "issues.labeled": labelChanged("labelled"),
  "issues.unlabeled": labelChanged("unlabelled"),
  "issues.closed"({ guid, payload }) {
    const { issue, ...envelope } = OnIssue.parse(payload);
    return [isPerson(envelope) && { ...act(envelope, guid, issue), kind: "closed", isPull: false }];
  },
  "issue_comment.created"({ payload }) {
    const { issue, comment, ...envelope } = OnComment.parse(payload);
    return [commented(envelope, issue, "conversation", comment)];
  },
  "pull_request_review_comment.created"({ payload }) {
    const { pull_request, comment, ...envelope } = OnLine.parse(payload);
    return [commented(envelope, pull_request, "thread", comment)];
  },
  "pull_request_review.submitted"({ payload }) {
    const { pull_request: pull, review, ...envelope } = OnReview.parse(payload);
    const said = { id: review.id, body: review.body ?? "", updated_at: review.submitted_at };
    const asksForChanges = isPerson(envelope) && /^changes_requested$/i.test(review.state) && isOurs(pull.head.ref);
    const asked = act(envelope, `changes-${review.id}`, { ...said, number: pull.number });
    return [
      commented(envelope, pull, "review", said),
      asksForChanges && { ...asked, kind: "changes-requested", isPull: true },
    ];
  },
  "pull_request.opened": pullChanged,
  "pull_request.synchronize": pullChanged,
  "pull_request.reopened"(webhook) {
    const { pull_request, ...envelope } = OnPull.parse(webhook.payload);
    return [{ ...about(envelope, pull_request.number), kind: "release" }, ...pullChanged(webhook)];
  },
  "pull_request.closed"({ guid, payload }) {
    const { pull_request, ...envelope } = OnPull.parse(payload);
    return [
      isPerson(envelope) && { ...act(envelope, guid, pull_request), kind: "closed", isPull: true },
      { ...about(envelope, pull_request.number), kind: "release" },
    ];
  },
  "check_run.requested_action": checkPressed,
  "check_run.rerequested": checkPressed,
  "check_suite.rerequested"({ guid, payload, appId }) {
    const { check_suite: suite, ...envelope } = OnSuite.parse(payload);
    if (!isPerson(envelope) || suite.app?.id !== appId) return [];
    const pressed = act(envelope, guid, now(suite.pull_requests[0]?.number));
    return [
      { ...pressed, kind: "button", isPull: true, press: "rerun", check: null, branch: suite.head_branch ?? null },
      pressed.number > 0 && { ...about(envelope, pressed.number), kind: "check-settings", key: guid },
    ];
  },
  "check_suite.completed"({ payload, appId }) {
    const { check_suite: suite, ...envelope } = OnSuite.parse(payload);
    const hasFailed = suite.app?.id !== appId && ["failure", "timed_out"].includes(suite.conclusion ?? "");
    return [hasFailed && ciFailed(envelope, suite.head_sha, suite.head_branch ?? "")];
  },
  status({ payload }) {
    const { sha, state, branches, ...envelope } = OnStatus.parse(payload);
    return ["failure", "error"].includes(state) ? branches.map(({ name }) => ciFailed(envelope, sha, name)) : [];
  },
  "installation.created": installed,
  "installation_repositories.added": installed,
} satisfies Record<string, Reader>;

export const webhookNames = Object.keys(readers).filter(isHeard);

function labelChanged(kind: "labelled" | "unlabelled"): Reader {
  return ({ guid, payload }: Incoming): ReturnType<Reader> => {
    const { issue, label, ...envelope } = OnIssue.parse(payload);
    if (!label || !isPerson(envelope)) return [];
    const change = { ...act(envelope, guid, issue), isPull: false, label: label.name } as const;
    return [kind === "labelled" ? { ...change, kind, subject: subjectOf(issue) } : { ...change, kind }];
  };
}

function commented(
  envelope: Envelope,
  issue: Issue,
  where: "conversation" | "thread" | "review",
  { id, body, updated_at, in_reply_to_id }: Comment,
): Trigger | false {
  // Only a first sieve. Whether the line is in a quote or in code is for the Markdown parser to say, later.
  if (!isPerson(envelope) || !/^[ \t]*\/orchestrate/im.test(body)) return false;
  return {
    ...act(envelope, `${where}-${id}`, { number: issue.number, updated_at }),
    kind: "comment",
    isPull: where !== "conversation" || Boolean(issue.pull_request),
    subject: subjectOf(issue),
    where,
    id,
    body,
    thread: where === "thread" ? (in_reply_to_id ?? id) : null,
  };
}

function pullChanged({ payload }: Incoming): ReturnType<Reader> {
  const { pull_request, ...envelope } = OnPull.parse(payload);
  return [{ ...about(envelope, pull_request.number), kind: "check-settings", key: "" }];
}

function checkPressed({ guid, payload, appId }: Incoming): ReturnType<Reader> {
  const { check_run: run, requested_action: button, ...envelope } = OnCheck.parse(payload);
  if (!isPerson(envelope) || run.app?.id !== appId) return [];
  const pressed = act(envelope, guid, now(run.pull_requests[0]?.number));
  if (run.name === SETTINGS_CHECK) {
    const number = Number.parseInt(run.external_id ?? "", 10);
    return [number > 0 && { ...about(envelope, number), kind: "check-settings", key: guid }];
  }
  const check = parseExternalId(run.external_id);
  const press = button ? Object.values(buttons).find((known) => known === button.identifier) : "rerun";
  return check && press ? [{ ...pressed, number: 0, kind: "button", isPull: true, press, check, branch: null }] : [];
}

/** However many checks fail on a commit, that is one act. */
function ciFailed(envelope: Envelope, commit: string, branch: string): Trigger | false {
  return isOurs(branch) && { ...act(envelope, `ci-${commit}`, now()), kind: "ci-failed", isPull: true, commit, branch };
}

function installed({ payload }: Incoming): ReturnType<Reader> {
  const { installation, repositories, repositories_added } = OnInstallation.parse(payload);
  return [...repositories, ...repositories_added].map(({ full_name }) => ({
    kind: "create-label",
    address: addressOf(installation.id, full_name, ""),
    number: 0,
  }));
}

function act(
  envelope: Envelope,
  key: string,
  { number, updated_at }: { number: number; updated_at: string },
): Pick<Trigger, "address" | "number" | "key" | "at" | "sender" | "defaultBranch"> {
  const { sender, repository } = envelope;
  const at = new Date(updated_at).toISOString();
  return { ...about(envelope, number), key, at, sender: sender.login, defaultBranch: repository.default_branch };
}

/** To the second, like GitHub's own times. */
function now(number: number = 0): { number: number; updated_at: string } {
  return { number, updated_at: new Date().toISOString().replace(/\.\d+/, "") };
}

function about({ installation, repository }: Envelope, number: number): { address: Address; number: number } {
  return { address: addressOf(installation.id, repository.full_name, repository.clone_url), number };
}

function addressOf(installation: number, fullName: string, cloneUrl: string): Address {
  const [owner = "", repo = ""] = fullName.split("/");
  return { installation, owner, repo, cloneUrl };
}

function subjectOf({ title, body, user, state, comments }: Issue): Subject {
  return { title, body: body ?? "", author: user?.login ?? "", isOpen: state === "open", comments: comments ?? null };
}

/** The App itself is a bot too. */
function isPerson({ sender }: Envelope): boolean {
  return sender.type === "User";
}

function isOurs(branch: string): boolean {
  return branch.startsWith("divisi/issue-");
}
