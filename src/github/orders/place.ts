import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { RunRow } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { present, unique } from "../../util/lists.ts";
import { readDelivery } from "../delivery.ts";
import { orchestrate } from "../messages/words.ts";
import type { Subject, Trigger } from "../webhooks/events.ts";
import { subjectOf } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";

/** An issue together with Divisi's pull request for it, or a person's pull request. It has one run at a time. */
export interface Place {
  /** Its runs' `exclusive` key. */
  key: string;
  issue: number | null;
  /** The pull request that was commented on, or the issue's open one. */
  pull: Pull | null;
  /** Its issue and pull requests, as `conversationOf` names them. */
  conversations: string[];
  /** Newest first. */
  rows: RunRow[];
  /** The run that is at work, or is being published. */
  active: RunState | null;
}

export interface Pull {
  number: number;
  branch: string;
  baseBranch: string;
  isFork: boolean;
  subject: Subject;
}

export async function readPlace(visit: Visit, { number, isPull }: Trigger): Promise<Place> {
  const { store, repository } = visit;
  const commentedOn = isPull ? await readPull(visit, number) : null;
  const issue = commentedOn ? await issueOf(visit, commentedOn) : number;
  const list = (): Promise<RunRow[]> => store.runs.list({ repository, ...(issue ? { issue } : { pull: number }) });
  const active = await activeRun(visit, await list());
  // Read again, since a run that was published just now has gained its pull request.
  const rows = await list();
  const pulls = unique(present(rows.map(({ pull }) => pull)));
  return {
    key: `${repository}#${issue ?? number}`,
    issue,
    pull: commentedOn ?? (await firstOpen(visit, pulls)),
    conversations: unique(present([issue, number, ...pulls])).map((each) => `${repository}#${each}`),
    rows,
    active,
  };
}

/** For a command that makes sense only on a pull request. */
export function requirePull({ place }: { place: Place }): Pull {
  if (place.pull) return place.pull;
  throw new UserError({ cause: "This issue has no open pull request.", remedy: `${orchestrate()} starts one.` });
}

async function activeRun({ store, runs }: Visit, rows: RunRow[]): Promise<RunState | null> {
  for (const { id, sealedAt, status } of rows) {
    if (!sealedAt) return runs.state(id);
    const delivery = status === "cancelled" ? null : await readDelivery(store, id);
    if (delivery?.status === "pending") return runs.state(id);
    // The work was carried on after `rows` was read.
    if (delivery?.carriedBy && !rows.some((row) => row.id === delivery.carriedBy))
      return runs.state(delivery.carriedBy);
  }
  return null;
}

async function issueOf({ store, repository }: Visit, { branch, isFork }: Pull): Promise<number | null> {
  return isFork ? null : ((await store.runs.list({ repository, branch })).find(({ issue }) => issue)?.issue ?? null);
}

async function firstOpen(visit: Visit, numbers: number[]): Promise<Pull | null> {
  for (const number of numbers) {
    const pull = await readPull(visit, number);
    if (pull.subject.isOpen) return pull;
  }
  return null;
}

async function readPull({ api }: Visit, number: number): Promise<Pull> {
  const { data } = await api.octokit.rest.pulls.get({ ...api.name, pull_number: number });
  const { head, base } = data;
  return {
    number,
    branch: head.ref,
    baseBranch: base.ref,
    // A deleted fork leaves no repository.
    isFork: head.repo?.id !== base.repo.id,
    subject: subjectOf(data),
  };
}
