import { patchLines, tag } from "../../../src/dashboard/components.ts";
import { type Content, type Html, html } from "../../../src/dashboard/html.ts";
import { findRepository } from "../http/access.ts";
import type { Call, Reply, Route } from "../http/route.ts";
import { latestChecks } from "../json/checks.ts";
import { issuePage } from "../json/issues.ts";
import { pageOf } from "../json/repositories.ts";
import type { CheckRun } from "../model/checks.ts";
import { type Issue, isPull, type Pull, type Written } from "../model/conversations.ts";
import type { Repository } from "../model/repository.ts";
import { found } from "../refusal.ts";
import { pageRoute, standInPage } from "./frame.ts";
import { renderMarkdown } from "./markdown.ts";

/** Pages for looking only, with no login. */
export const repositoryPages: Route[] = [
  pageRoute("GET /{owner}/{repo}/issues/{issue_number}", conversationPage),
  pageRoute("GET /{owner}/{repo}/pull/{issue_number}", conversationPage),
  pageRoute("GET /{owner}/{repo}/runs/{check_id}", (call) => {
    const repository = repositoryIn(call);
    const check = found(repository.checks.find(({ id }) => id === Number(call.param("check_id"))));
    const state = html`<p>${verdictOf(check)} ${check.title}</p>`;
    return titled(repository, check.name, [
      state,
      renderMarkdown(`${check.summary ?? ""}\n\n${check.text ?? ""}`, pageOf(repository)),
    ]);
  }),
  pageRoute("GET /{owner}/{repo}/commit/{sha}", async (call) => {
    const repository = repositoryIn(call);
    const { sha, message } = found(await repository.git.commit(call.param("sha")));
    const patch = await repository.git.run(["show", sha]);
    return titled(repository, subjectOf(message), html`<pre>${patchLines(patch)}</pre>`);
  }),
  pageRoute("GET /{owner}/{repo}/blob/{sha}/{path}", async (call) => {
    const repository = repositoryIn(call);
    const { sha } = found(await repository.git.commit(call.param("sha")));
    const content = found(await repository.git.file(sha, call.param("path")));
    return titled(repository, call.param("path"), html`<pre>${content.toString()}</pre>`);
  }),
  pageRoute("GET /{owner}/{repo}", (call) => {
    const repository = repositoryIn(call);
    const rows = repository.issues
      .filter(({ deleted }) => !deleted)
      .map(
        (issue) =>
          html`${stateOf(issue)} <a href="${issuePage(issue)}">${issue.title}</a> <span class="quiet">#${issue.number}</span>`,
      );
    return standInPage(repository.fullName, [
      html`<h1>${repository.fullName}</h1>`,
      list("Issues and pull requests", rows),
    ]);
  }),
];

async function conversationPage(call: Call): Promise<Reply> {
  const repository = repositoryIn(call);
  const issue = found(
    repository.issues.find(({ number, deleted }) => !deleted && number === Number(call.param("issue_number"))),
  );
  const labels = issue.labels.map(({ name }) => html`${tag(name, "quiet")} `);
  const direction = isPull(issue) && html`<code>${issue.head.branch}</code> into <code>${issue.base.branch}</code>`;
  return titled(repository, `${issue.title} #${issue.number}`, [
    html`<p>${stateOf(issue)} ${labels} ${direction}</p>`,
    [issue, ...issue.comments].map((written) => card(repository, written)),
    isPull(issue) && (await commitsAndChecks(issue)),
  ]);
}

async function commitsAndChecks({ repository, base, head }: Pull): Promise<Content> {
  const page = pageOf(repository);
  const commits = (await repository.git.log(`${base.sha}..${head.sha}`)).map(
    ({ sha, message }) =>
      html`<a href="${page}/commit/${sha}"><code>${sha.slice(0, 7)}</code></a> ${subjectOf(message)}`,
  );
  const checks = latestChecks(repository, head.sha).map(
    (check) =>
      html`${verdictOf(check)} <a href="${page}/runs/${check.id}">${check.name}</a> <span class="quiet">${check.title}</span>`,
  );
  return [list("Commits", commits), list("Checks", checks)];
}

function card(repository: Repository, { author, body, reactions }: Written): Html {
  const reacted = reactions.map(
    (reaction) => html` ${tag(`${reaction.author.login} reacted: ${reaction.content}`, "quiet")}`,
  );
  return html`<section class="card"><p><strong>${author.login}</strong>${reacted}</p><div>${renderMarkdown(body, pageOf(repository))}</div></section>`;
}

function list(heading: string, rows: Html[]): Html {
  return html`<section class="card"><h2>${heading}</h2><ul>${rows.map((row) => html`<li>${row}</li>`)}</ul></section>`;
}

function titled(repository: Repository, title: string, body: Content): Reply {
  return standInPage(title, html`<a href="${pageOf(repository)}">${repository.fullName}</a><h1>${title}</h1>${body}`);
}

function stateOf(issue: Issue): Html {
  if (!isPull(issue)) return tag(`${issue.state} issue`, issue.state === "open" ? "good" : "quiet");
  const state = issue.mergeCommit ? "merged" : issue.draft ? "draft" : issue.state;
  return tag(`${state} pull request`, state === "open" ? "good" : "quiet");
}

function verdictOf({ conclusion, status }: CheckRun): Html {
  return tag(conclusion ?? status, conclusion === "success" ? "good" : conclusion === "failure" ? "bad" : "quiet");
}

function subjectOf(message: string): string {
  return message.split("\n")[0] ?? "";
}

function repositoryIn({ site, param }: Call): Repository {
  return found(findRepository(site, param("owner"), param("repo")));
}
