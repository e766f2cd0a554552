// Adds what a request points at: linked issues, sub-issues and attached text files.

import { clip, listed, paragraphs, plural } from "../../util/text.ts";
import { unlessMissing, unlessRefused } from "../api/errors.ts";
import type { RepoContext } from "../repo-context.ts";
import type { Draft, Link } from "./draft.ts";
import { isWrittenByWriters } from "./editors.ts";
import { attachedFileName, fetchTextFile } from "./uploads.ts";

const maxIssues = 10;
const maxIssueBytes = 16_000;
const maxFiles = 5;

export interface IssueReference {
  /** Such as `octo/shop`. */
  repository: string;
  number: number;
}

/** `own` are the issue and the pull request that the run is for. */
export async function addReferences(repo: RepoContext, draft: Draft, own: number[]): Promise<void> {
  const isHere = ({ repository }: IssueReference): boolean => isSameRepository(repository, repo.fullName);
  const named = (issue: IssueReference): string => `${isHere(issue) ? "" : issue.repository}#${issue.number}`;
  const seen = new Set(own.map((number) => `#${number}`));
  function newIssues(): IssueReference[] {
    const linked = draft.links.flatMap(({ target }) => parseIssueReference(target, draft.site, repo.fullName) ?? []);
    return linked.filter((issue) => {
      const isNew = !seen.has(named(issue)) && !draft.has(`issue ${named(issue)}`);
      seen.add(named(issue));
      return isNew;
    });
  }
  function omit(issues: IssueReference[], reason: string): void {
    if (issues.length > 0) draft.omit(`Not read: ${listed(issues.map(named))}, since ${reason}.`);
  }

  const issues = newIssues();
  const here = issues.filter(isHere);
  for (const { number } of here.slice(0, maxIssues)) await addIssue(repo, draft, number);
  omit(here.slice(maxIssues), `only ${maxIssues} linked issues are`);
  omit(
    issues.filter((issue) => !isHere(issue)),
    "only this repository's issues are",
  );
  omit(newIssues(), "a linked issue's own links are not followed");
  await addFiles(draft);
}

/** Makes an issue's sub-issues count as linked. */
export async function linkSubIssues({ api }: RepoContext, draft: Draft, number: number): Promise<void> {
  // An issue has at most 100, and a server that is too old to have any answers 404.
  const listing = api.octokit.rest.issues.listSubIssues({ ...api.name, issue_number: number, per_page: 100 });
  const subIssues = await unlessRefused(unlessMissing(listing).then((response) => response?.data ?? []));
  if (!subIssues) return draft.omit("Not read: the sub-issues, which GitHub would not list.");
  const names = subIssues.map((issue) => `${repositoryOf(issue)}#${issue.number}`);
  draft.links.push(...names.map((target) => ({ target, from: "the issue", isOutside: false })));
  draft.add("sub-issues", names.join("\n"), { source: "sub-issues" });
}

/** Reads `#1`, `GH-1`, `octo/shop#1`, or an issue's or pull request's address on this site. */
export function parseIssueReference(target: string, site: URL, here: string): IssueReference | null {
  const short = /^(?:([\w.-]+\/[\w.-]+)?#|GH-)(\d{1,9})$/i;
  const page = /^\/([\w.-]+\/[\w.-]+)\/(?:issues|pull)\/(\d{1,9})(?:\/|$)/;
  const url = URL.canParse(target) ? new URL(target) : null;
  const match = url?.origin === site.origin ? page.exec(url.pathname) : short.exec(target);
  return match && { repository: match[1] ?? here, number: Number(match[2]) };
}

async function addIssue(repo: RepoContext, draft: Draft, number: number): Promise<void> {
  const { octokit, name } = repo.api;
  const query = { ...name, issue_number: number, mediaType: { format: "full" } };
  const issue = (await unlessRefused(octokit.rest.issues.get(query)))?.data;
  if (!issue) return draft.omit(`Not read: \`#${number}\`, which was not found.`);
  if (issue.pull_request) return draft.omit(`Not read: \`#${number}\`, which is a pull request.`);
  // GitHub redirects to an issue that was transferred.
  if (!isSameRepository(repositoryOf(issue), repo.fullName)) {
    return draft.omit(`Not read: \`#${number}\`, which has moved to another repository.`);
  }
  const author = issue.user?.login ?? "";
  const source = `issue #${number}`;
  const isOutside = !(await isWrittenByWriters(repo, { number, author, name: source }, draft));
  const { text } = draft.read(issue.body ?? "", { name: source, html: async () => issue.body_html, isOutside });
  const whole = paragraphs(draft.readTitle(issue.title), text);
  const given = clip(whole, maxIssueBytes);
  if (given !== whole) draft.omit(`Not read: the end of ${source}, which is longer than 16 KB.`);
  if (issue.comments > 0) draft.omit(`Not read: ${plural(issue.comments, "comment")} on ${source}.`);
  draft.add(`linked ${source} by ${author}, ${issue.state}`, given, { source, isOutside });
}

async function addFiles(draft: Draft): Promise<void> {
  const files = new Map<string, Link & { name: string }>();
  for (const link of draft.links) {
    const name = attachedFileName(link.target, draft.site);
    if (!name || draft.has(link.target)) continue;
    // The first to link a file is taken to have uploaded it, unless an outsider links it too.
    const first = files.get(link.target) ?? link;
    files.set(link.target, { ...first, name, isOutside: first.isOutside || link.isOutside });
  }
  const all = [...files.values()];
  for (const { target, name, from, isOutside } of all.slice(0, maxFiles)) {
    const file = await fetchTextFile(target, draft.site);
    if ("unread" in file) draft.omit(`Not read: ${listed([name])} of ${from}, which ${file.unread}.`);
    else {
      if (file.isCut) draft.omit(`Not read: the middle of ${listed([name])}, which is longer than 32 KB.`);
      draft.add(`file ${name}, attached to ${from}`, file.text, { source: target, isOutside });
    }
  }
  const rest = all.slice(maxFiles).map(({ name }) => name);
  if (rest.length > 0) draft.omit(`Not read: ${listed(rest)}, since only ${maxFiles} attached files are.`);
}

function repositoryOf({ repository_url }: { repository_url: string }): string {
  return repository_url.split("/").slice(-2).join("/");
}

function isSameRepository(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}
