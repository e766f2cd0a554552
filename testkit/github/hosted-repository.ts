import { findInstallation } from "./accounts.ts";
import { type CiResult, reportCheck, reportStatus, type StatusResult } from "./actions/checks.ts";
import type { Commit } from "./git/bare-repository.ts";
import { isVerified } from "./git/rules.ts";
import { orNotFound } from "./http-error.ts";
import { latestChecks } from "./json/checks.ts";
import { repositoryUrl } from "./json/repositories.ts";
import { type CheckRun, type Installation, isPull, type Pull, type Repository } from "./model.ts";
import { Person } from "./person.ts";

/** A branch, a commit id, or a pull request's head. */
type Revision = string | Pull;

/** A repository on the stand-in: its people, its CI, and what a visitor would see there. */
export class HostedRepository {
  /** Has write access. */
  readonly maintainer: Person;
  readonly reader: Person;
  readonly outsider: Person;
  /** Another App. */
  readonly bot: Person;

  constructor(readonly record: Repository) {
    this.maintainer = this.person("maintainer");
    this.reader = this.person("reader");
    this.outsider = this.person("outsider");
    this.bot = this.person("other-app[bot]");
  }

  get cloneUrl(): string {
    return `${repositoryUrl(this.record)}.git`;
  }

  /** Change its `permissions` to take one from the App. */
  get installation(): Installation {
    return orNotFound(findInstallation(this.record), "The App is not installed.");
  }

  person(login: string): Person {
    return new Person(this.record, login);
  }

  branches(): string[] {
    return [...this.record.branches.keys()];
  }

  pulls(): Pull[] {
    return this.record.issues.filter(isPull);
  }

  sha(revision: Revision): string {
    return typeof revision === "string" ? (this.record.branches.get(revision) ?? revision) : revision.head.sha;
  }

  /** The latest of each name. */
  checks(revision: Revision): CheckRun[] {
    return latestChecks(this.record, this.sha(revision));
  }

  check(revision: Revision, name: string): CheckRun {
    return orNotFound(
      this.checks(revision).find((check) => check.name === name),
      `There is no check named ${name}.`,
    );
  }

  /** Each check's conclusion, or its status until it has one, by name. */
  conclusions(revision: Revision): Record<string, string> {
    return Object.fromEntries(
      this.checks(revision).map(({ name, status, conclusion }) => [name, conclusion ?? status]),
    );
  }

  async file(revision: Revision, path: string): Promise<string | undefined> {
    return (await this.record.git.file(await this.existing(revision), path))?.toString();
  }

  async files(revision: Revision): Promise<string[]> {
    const entries = orNotFound(await this.record.git.entries(await this.existing(revision), true));
    return entries.filter(({ type }) => type !== "tree").map(({ path }) => path);
  }

  /** Those that the default branch lacks, oldest first. */
  async commits(
    revision: Revision,
    since: Revision = this.record.defaultBranch,
  ): Promise<(Commit & { verified: boolean })[]> {
    const commits = await this.record.git.log(`${this.sha(since)}..${this.sha(revision)}`);
    return Promise.all(
      commits.map(async (commit) => ({ ...commit, verified: await isVerified(this.record, commit.sha) })),
    );
  }

  async ciReports(revision: Revision, result: CiResult): Promise<CheckRun> {
    const check = await reportCheck(this.record, await this.existing(revision), result);
    await this.record.site.webhooks.answered(this.record.id);
    return check;
  }

  async ciReportsStatus(revision: Revision, result: StatusResult): Promise<void> {
    await reportStatus(this.record, await this.existing(revision), result);
    await this.record.site.webhooks.answered(this.record.id);
  }

  private async existing(revision: Revision): Promise<string> {
    return orNotFound(await this.record.git.commit(this.sha(revision)), `There is no commit ${this.sha(revision)}.`)
      .sha;
  }
}
