// What other CI reports on a commit.
import { accountOf, appProfile } from "../accounts.ts";
import { statusJson } from "../json/checks.ts";
import { timestamp } from "../json/fields.ts";
import { commitJson, pageOf } from "../json/repositories.ts";
import type { Annotation, CheckRun, CommitStatus } from "../model/checks.ts";
import type { Repository } from "../model/repository.ts";
import { found } from "../refusal.ts";
import { announce } from "./announce.ts";
import { announceCompleted, announceCreated, newCheckRun } from "./checks.ts";

export interface CiResult {
  name?: string;
  conclusion: "success" | "failure" | "cancelled" | "timed_out" | "neutral" | "skipped";
  summary?: string;
  annotations?: Annotation[];
  /** With a log it is a job of GitHub Actions; without, another CI system's check. */
  log?: string;
}

export async function reportCheck(repository: Repository, sha: string, result: CiResult): Promise<CheckRun> {
  const { site } = repository;
  const { name = "ci", conclusion, summary = null, annotations = [], log } = result;
  const app = appProfile(
    site,
    log === undefined ? "Other CI" : "GitHub Actions",
    accountOf(site, "ci", "Organization"),
  );
  const check = newCheckRun(repository, app, name, sha);
  if (log !== undefined) {
    check.job = { id: site.nextId(), log };
    check.detailsUrl = `${pageOf(repository)}/actions/runs/${check.suiteId}/job/${check.job.id}`;
  }
  announceCreated(check);
  Object.assign(check, { status: "completed", conclusion, title: summary && name, summary, annotations });
  await announceCompleted(check);
  return check;
}

export type StatusResult = Pick<CommitStatus, "context" | "state"> & { description?: string };

export async function reportStatus(repository: Repository, sha: string, result: StatusResult): Promise<void> {
  const { site, git, fullName } = repository;
  const author = accountOf(site, "other-ci[bot]");
  const status = { description: null, ...result, id: site.nextId(), sha, author, createdAt: timestamp() };
  repository.statuses.push(status);
  const branches = [...repository.branches]
    .filter(([, tip]) => tip === sha)
    .map(([name]) => ({ name, commit: { sha, url: `${pageOf(repository)}/commit/${sha}` }, protected: false }));
  const commit = await commitJson(repository, found(await git.commit(sha)));
  const {
    creator: _creator,
    node_id: _nodeId,
    url: _url,
    ...fields
  } = statusJson(repository, status) as Record<string, unknown>;
  announce(repository, "status", author, { ...fields, sha, name: fullName, commit, branches });
}
