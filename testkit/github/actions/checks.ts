import { appProfile, ensureAccount } from "../accounts.ts";
import { orNotFound } from "../http-error.ts";
import { checkRunJson, checkSuiteJson, latestChecks, statusJson } from "../json/checks.ts";
import { timestamp } from "../json/fields.ts";
import { commitJson, repositoryUrl } from "../json/repositories.ts";
import type { Account, Annotation, AppProfile, CheckRun, CommitStatus, Repository } from "../model.ts";
import { emit } from "./emit.ts";

export function newCheckRun(repository: Repository, app: AppProfile, name: string, sha: string): CheckRun {
  const { site, checks } = repository;
  const check: CheckRun = {
    id: site.nextId(),
    suiteId: checks.find((other) => other.sha === sha && other.app.id === app.id)?.suiteId ?? site.nextId(),
    repository,
    app,
    name,
    sha,
    externalId: "",
    detailsUrl: `${site.url}/apps/${app.slug}`,
    status: "queued",
    conclusion: null,
    title: null,
    summary: null,
    text: null,
    annotations: [],
    buttons: [],
    startedAt: timestamp(),
  };
  checks.push(check);
  return check;
}

export function emitCheckCreated(check: CheckRun): void {
  emit(check.repository, "check_run.created", check.app.bot, { check_run: checkRunJson(check) });
}

export async function emitCheckCompleted(check: CheckRun): Promise<void> {
  const { repository, app, sha } = check;
  emit(repository, "check_run.completed", app.bot, { check_run: checkRunJson(check) });
  const suite = latestChecks(repository, sha).filter(({ suiteId }) => suiteId === check.suiteId);
  if (suite.every(({ status }) => status === "completed")) {
    emit(repository, "check_suite.completed", app.bot, { check_suite: await checkSuiteJson(check) });
  }
}

export function pressButton(check: CheckRun, label: string, by: Account): void {
  const button = check.buttons.find((each) => each.label === label);
  const { identifier } = orNotFound(button, `${check.name} shows no ${label} button.`);
  const fields = { check_run: checkRunJson(check), requested_action: { identifier } };
  emit(check.repository, "check_run.requested_action", by, fields);
}

export function rerunCheck(check: CheckRun, by: Account): void {
  emit(check.repository, "check_run.rerequested", by, { check_run: checkRunJson(check) });
}

export async function rerunSuite(check: CheckRun, by: Account): Promise<void> {
  emit(check.repository, "check_suite.rerequested", by, { check_suite: await checkSuiteJson(check) });
}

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
    ensureAccount(site, "ci", "Organization"),
  );
  const check = newCheckRun(repository, app, name, sha);
  if (log !== undefined) {
    check.job = { id: site.nextId(), log };
    check.detailsUrl = `${repositoryUrl(repository)}/actions/runs/${check.suiteId}/job/${check.job.id}`;
  }
  emitCheckCreated(check);
  Object.assign(check, { status: "completed", conclusion, title: summary && name, summary, annotations });
  await emitCheckCompleted(check);
  return check;
}

export type StatusResult = Pick<CommitStatus, "context" | "state"> & { description?: string };

export async function reportStatus(repository: Repository, sha: string, result: StatusResult): Promise<void> {
  const { site, git, fullName } = repository;
  const author = ensureAccount(site, "other-ci[bot]");
  const status = { description: null, ...result, id: site.nextId(), sha, author, createdAt: timestamp() };
  repository.statuses.push(status);
  const branches = [...repository.branches]
    .filter(([, tip]) => tip === sha)
    .map(([name]) => ({ name, commit: { sha, url: `${repositoryUrl(repository)}/commit/${sha}` }, protected: false }));
  const commit = await commitJson(repository, orNotFound(await git.commit(sha)));
  const {
    creator: _creator,
    node_id: _nodeId,
    url: _url,
    ...fields
  } = statusJson(repository, status) as Record<string, unknown>;
  emit(repository, "status", author, { ...fields, sha, name: fullName, commit, branches });
}
