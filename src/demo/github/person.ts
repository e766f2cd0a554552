import { accountOf } from "./accounts.ts";
import { announce } from "./actions/announce.ts";
import { moveBranch } from "./actions/branches.ts";
import {
  addComment,
  announceIssue,
  deleteComment,
  editComment,
  editIssue,
  type IssueText,
  openIssue,
  setLabel,
  setState,
} from "./actions/issues.ts";
import { mergePull, openPull, setDraft } from "./actions/pulls.ts";
import { install, uninstall } from "./actions/repositories.ts";
import { type LineComment, type NewReview, replyInThread, submitReview } from "./actions/reviews.ts";
import { commitFiles, type Files } from "./git/write.ts";
import { checkRunJson, checkSuiteJson } from "./json/checks.ts";
import type { Account, CheckRun, Comment, Issue, Pull, Repository, Review, ReviewComment, Role } from "./model.ts";
import { found } from "./refusal.ts";

/**
 * Someone at work in a repository. Each action resolves once its webhooks have been answered. Nobody is stopped from
 * acting, since a role can change between an action and its webhook, and the App must check for itself.
 */
export class Person {
  readonly account: Account;

  constructor(
    private readonly repository: Repository,
    readonly login: string,
  ) {
    this.account = accountOf(repository.site, login);
  }

  becomes(role: Role): this {
    this.repository.roles.set(this.login, role);
    return this;
  }

  opensIssue(title: string, { body = "", labels = [] }: { body?: string; labels?: string[] } = {}): Promise<Issue> {
    return this.told(openIssue(this.repository, { title, body }, labels, this.account));
  }

  edits(issue: Issue, text: Partial<IssueText>): Promise<void> {
    return this.told(editIssue(issue, text, this.account));
  }

  labels(issue: Issue, name: string = "orchestrate"): Promise<void> {
    return this.told(setLabel(issue, name, true, this.account));
  }

  unlabels(issue: Issue, name: string = "orchestrate"): Promise<void> {
    return this.told(setLabel(issue, name, false, this.account));
  }

  closes(issue: Issue): Promise<void> {
    return this.told(setState(issue, "closed", this.account));
  }

  reopens(issue: Issue): Promise<void> {
    return this.told(setState(issue, "open", this.account));
  }

  deletes(issue: Issue): Promise<void> {
    issue.deleted = true;
    return this.told(announceIssue(issue, "deleted", this.account));
  }

  comments(issue: Issue, body: string): Promise<Comment> {
    return this.told(addComment(issue, body, this.account));
  }

  editsComment(issue: Issue, comment: Comment, body: string): Promise<void> {
    return this.told(editComment(issue, comment, body, this.account));
  }

  deletesComment(issue: Issue, comment: Comment): Promise<void> {
    return this.told(deleteComment(issue, comment, this.account));
  }

  /** Adds a commit to a branch, which starts from the default branch if it is new. With `onto`, it may be a force push. */
  pushes(target: string | Pull, files: Files, options: { message?: string; onto?: string } = {}): Promise<string> {
    const { repository, branch } =
      typeof target === "string" ? { repository: this.repository, branch: target } : target.head;
    return this.told(this.commit(repository, branch, files, options));
  }

  deletesBranch(branch: string): Promise<void> {
    return this.told(this.repository.git.exclusive(() => moveBranch(this.repository, branch, undefined, this.account)));
  }

  /** With `files`, first pushes them to the branch. */
  async opensPull(title: string, options: PullOptions = {}): Promise<Pull> {
    const { repository, account } = this;
    const {
      branch = `change-${repository.site.nextId()}`,
      base = repository.defaultBranch,
      body = "",
      draft = false,
    } = options;
    const from = options.fromFork ? this.fork() : repository;
    if (options.files)
      await this.commit(from, branch, options.files, {
        message: title,
        onto: from.branches.get(branch) ?? from.branches.get(base),
      });
    return this.told(openPull(repository, { title, body, from, head: branch, base, draft }, account));
  }

  marksReady(pull: Pull): Promise<void> {
    return this.told(setDraft(pull, false, this.account));
  }

  merges(pull: Pull, method: "merge" | "squash" = "merge"): Promise<string> {
    return this.told(mergePull(pull, method, this.account));
  }

  reviews(pull: Pull, review: NewReview): Promise<Review> {
    return this.told(submitReview(pull, review, this.account));
  }

  async commentsOnLine(pull: Pull, comment: LineComment): Promise<ReviewComment> {
    const { id } = await this.reviews(pull, { comments: [comment] });
    return found(pull.reviewComments.find(({ reviewId }) => reviewId === id));
  }

  replies(pull: Pull, thread: ReviewComment, body: string): Promise<ReviewComment> {
    return this.told(replyInThread(pull, thread, body, this.account));
  }

  resolves(thread: ReviewComment): void {
    thread.resolved = true;
  }

  presses(check: CheckRun, label: string): Promise<void> {
    const shown = check.status === "completed" ? check.buttons : [];
    const { identifier } = found(
      shown.find((button) => button.label === label),
      `${check.name} shows no ${label} button.`,
    );
    const fields = { check_run: checkRunJson(check), requested_action: { identifier } };
    return this.told(announce(this.repository, "check_run.requested_action", this.account, fields));
  }

  reruns(check: CheckRun): Promise<void> {
    return this.told(
      announce(this.repository, "check_run.rerequested", this.account, { check_run: checkRunJson(check) }),
    );
  }

  /** "Re-run all checks" for the suite that this check is in. */
  async rerunsSuite(check: CheckRun): Promise<void> {
    const fields = { check_suite: await checkSuiteJson(check) };
    return this.told(announce(this.repository, "check_suite.rerequested", this.account, fields));
  }

  installsApp(): Promise<void> {
    install(this.repository, this.account);
    return this.repository.site.webhooks.answered(null);
  }

  uninstallsApp(): Promise<void> {
    uninstall(this.repository, this.account);
    return this.repository.site.webhooks.answered(null);
  }

  private async told<T>(action: T | Promise<T>): Promise<T> {
    const result = await action;
    await this.repository.site.webhooks.answered(this.repository.id);
    return result;
  }

  private commit(
    repository: Repository,
    branch: string,
    files: Files,
    options: { message?: string; onto?: string },
  ): Promise<string> {
    const { git, branches, defaultBranch } = repository;
    return git.exclusive(async () => {
      const { message = `Change ${Object.keys(files).join(", ")}` } = options;
      const parent = options.onto ?? branches.get(branch) ?? branches.get(defaultBranch);
      const sha = await commitFiles(git, { parent, files, message, author: this.account });
      await moveBranch(repository, branch, sha, this.account);
      return sha;
    });
  }

  private fork(): Repository {
    const { site, name, branches } = this.repository;
    const own = {
      id: site.nextId(),
      owner: this.account,
      fullName: `${this.login}/${name}`,
      branches: new Map(branches),
    };
    return { ...this.repository, ...own, fork: true };
  }
}

interface PullOptions {
  branch?: string;
  files?: Files;
  base?: string;
  body?: string;
  draft?: boolean;
  fromFork?: boolean;
}
