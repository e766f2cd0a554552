import { expect, test } from "vitest";
import { name, standInWithClient } from "./support.ts";

const first = { ...name, issue_number: 1 };

test("what people do to an issue sends a webhook, and a deleted one is gone", async () => {
  const { maintainer, api, sent } = await standInWithClient();
  const issue = await maintainer.opensIssue("Greet", { labels: ["bug"] });
  await maintainer.edits(issue, { body: "Warmly" });
  await maintainer.unlabels(issue, "bug");
  const comment = await maintainer.comments(issue, "Hello");
  await maintainer.editsComment(issue, comment, "Hullo");
  await api.issues.deleteComment({ ...name, comment_id: comment.id });
  await maintainer.closes(issue);
  await maintainer.reopens(issue);
  await maintainer.deletes(issue);

  expect(sent()).toEqual([
    ...["opened", "labeled", "edited", "unlabeled"].map((action) => `issues.${action}`),
    ...["created", "edited", "deleted"].map((action) => `issue_comment.${action}`),
    ...["closed", "reopened", "deleted"].map((action) => `issues.${action}`),
  ]);
  await expect(api.issues.createComment({ ...first, body: "Hello" })).rejects.toMatchObject({ status: 410 });
});

test("comments come in pages, name the App that wrote them, and are limited in bytes", async () => {
  const { maintainer, api } = await standInWithClient();
  const issue = await maintainer.opensIssue("Greet");
  await maintainer.comments(issue, "First");
  const { id } = (await api.issues.createComment({ ...first, body: "Second" })).data;
  await api.issues.updateComment({ ...name, comment_id: id, body: "Edited" });
  const react = () => api.reactions.createForIssueComment({ ...name, comment_id: id, content: "eyes" });

  expect([(await react()).status, (await react()).status]).toEqual([201, 200]);
  expect((await api.issues.listComments({ ...first, per_page: 1 })).data).toHaveLength(1);
  expect(await api.paginate(api.issues.listComments, { ...first, per_page: 1 })).toMatchObject([
    { body: "First", performed_via_github_app: null },
    { body: "Edited", performed_via_github_app: { slug: "divisi" } },
  ]);
  await expect(api.issues.createComment({ ...first, body: "😀".repeat(65_537) })).rejects.toThrow("too long");
  await api.issues.createLabel({ ...name, name: "Go" });
  await expect(api.issues.createLabel({ ...name, name: "go" })).rejects.toThrow("already_exists");
});

test("an image can be fetched only through its signed address", async () => {
  const { github, maintainer, api } = await standInWithClient();
  const address = github.attach(Buffer.from("pixels"));
  await maintainer.opensIssue("Look", { body: `![screen](${address})` });

  const { body_html = "" } = (await api.issues.get({ ...first, mediaType: { format: "full" } })).data;
  const signed = /src="([^"]+)"/.exec(body_html)?.[1] ?? "";
  expect(await (await fetch(signed)).text()).toBe("pixels");
  expect([(await fetch(address)).status, (await fetch(`${signed}x`)).status]).toEqual([404, 404]);
});

test("a pull request is refused when it is empty, a duplicate, or a draft where there are none", async () => {
  const { repository, maintainer, api } = await standInWithClient({ allowsDrafts: false });
  const open = (head: string, draft = false) =>
    api.pulls.create({ ...name, title: "Topic", head, base: "main", draft });
  await api.git.createRef({ ...name, ref: "refs/heads/empty", sha: repository.sha("main") });
  await maintainer.pushes("topic", { "a.txt": "" });

  await expect(open("empty")).rejects.toThrow("No commits between main and empty");
  await expect(open("topic", true)).rejects.toThrow("Draft pull requests are not supported");
  await open("topic");
  await expect(open("topic")).rejects.toThrow("A pull request already exists for acme:topic.");
  expect((await api.pulls.list({ ...name, head: "acme:topic" })).data).toHaveLength(1);
  expect((await api.pulls.list({ ...name, head: "acme:empty" })).data).toEqual([]);
});

test("pull requests come from forks, and conflict once another is merged", async () => {
  const { repository, maintainer, api } = await standInWithClient();
  const ours = await maintainer.opensPull("Ours", { files: { "a.txt": "ours" } });
  const theirs = await repository.outsider.opensPull("Theirs", { files: { "a.txt": "theirs" }, fromFork: true });
  await repository.outsider.pushes(theirs, { "b.txt": "" });
  await maintainer.labels(ours, "bug");
  await maintainer.comments(ours, "Good");
  await api.pulls.update({ ...name, pull_number: ours.number, title: "Better" });
  await maintainer.merges(ours);

  const pull = { ...name, pull_number: theirs.number };
  expect(ours).toMatchObject({ title: "Better", state: "closed" });
  expect((await api.pulls.get(pull)).data).toMatchObject({
    mergeable: false,
    head: { repo: { full_name: "outsider/widgets" } },
  });
  expect((await api.pulls.listFiles(pull)).data).toMatchObject([{ filename: "a.txt" }, { filename: "b.txt" }]);
});

test("GraphQL gives a review thread's state, and only the fields asked for", async () => {
  const { maintainer, api } = await standInWithClient();
  const pull = await maintainer.opensPull("Topic", { files: { "a.txt": "one\n" }, draft: true });
  const thread = await maintainer.commentsOnLine(pull, { path: "a.txt", line: 1, body: "Why?" });
  const reply = (comment_id: number) =>
    api.pulls.createReplyForReviewComment({ ...name, pull_number: 1, comment_id, body: "So." });
  await expect(reply((await reply(thread.id)).data.id)).rejects.toMatchObject({ status: 422 });
  maintainer.resolves(thread);

  await api.graphql(
    `mutation { markPullRequestReadyForReview(input: { pullRequestId: "PR_${pull.id}" }) { clientMutationId } }`,
  );
  const { repository } = await api.graphql(`{ repository(owner: "acme", name: "widgets") { pullRequest(number: 1) {
    isDraft reviewThreads(first: 10) { nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } } } } }`);

  expect(repository.pullRequest).toEqual({
    isDraft: false,
    reviewThreads: { nodes: [{ isResolved: true, comments: { nodes: [{ fullDatabaseId: String(thread.id) }] } }] },
  });
  await api.graphql(
    `mutation { convertPullRequestToDraft(input: { pullRequestId: "PR_${pull.id}" }) { clientMutationId } }`,
  );
  expect(pull.draft).toBe(true);
  expect((await api.pulls.listReviews({ ...name, pull_number: 1 })).data).toHaveLength(2);
});
