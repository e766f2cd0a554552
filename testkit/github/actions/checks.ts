import { checkRunJson, checkSuiteJson, latestChecks } from "../json/checks.ts";
import { timestamp } from "../json/fields.ts";
import type { CheckRun } from "../model/checks.ts";
import type { Repository } from "../model/repository.ts";
import type { Account, AppProfile } from "../model/site.ts";
import { found } from "../refusal.ts";
import { announce } from "./announce.ts";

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

export function announceCreated(check: CheckRun): void {
  announce(check.repository, "check_run.created", check.app.bot, { check_run: checkRunJson(check) });
}

export async function announceCompleted(check: CheckRun): Promise<void> {
  const { repository, app, sha } = check;
  announce(repository, "check_run.completed", app.bot, { check_run: checkRunJson(check) });
  const suite = latestChecks(repository, sha).filter(({ suiteId }) => suiteId === check.suiteId);
  if (suite.every(({ status }) => status === "completed")) {
    announce(repository, "check_suite.completed", app.bot, { check_suite: await checkSuiteJson(check) });
  }
}

export function pressButton(check: CheckRun, label: string, by: Account): void {
  const button = check.buttons.find((each) => each.label === label);
  const { identifier } = found(button, `${check.name} shows no ${label} button.`);
  const fields = { check_run: checkRunJson(check), requested_action: { identifier } };
  announce(check.repository, "check_run.requested_action", by, fields);
}

export function rerunCheck(check: CheckRun, by: Account): void {
  announce(check.repository, "check_run.rerequested", by, { check_run: checkRunJson(check) });
}

export async function rerunSuite(check: CheckRun, by: Account): Promise<void> {
  announce(check.repository, "check_suite.rerequested", by, { check_suite: await checkSuiteJson(check) });
}
