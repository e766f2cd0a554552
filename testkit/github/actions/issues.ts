import { validationError } from "../http-error.ts";
import { timestamp } from "../json/fields.ts";
import { commentJson, issueJson, labelJson } from "../json/issues.ts";
import { fullPullJson } from "../json/pulls.ts";
import {
  type Account,
  type Comment,
  type Issue,
  isPull,
  type Label,
  type Post,
  type Repository,
  type Site,
} from "../model.ts";
import { emit } from "./emit.ts";

export interface IssueText {
  title: string;
  body: string;
}

export async function openIssue(
  repository: Repository,
  text: IssueText,
  labels: string[],
  by: Account,
): Promise<Issue> {
  const issue = newIssue(repository, text, by);
  issue.labels = labels.map((name) => labelNamed(repository, name));
  repository.issues.push(issue);
  await emitIssueEvent(issue, "opened", by);
  for (const label of issue.labels) await emitIssueEvent(issue, "labeled", by, { label: labelJson(repository, label) });
  return issue;
}

export function newIssue(repository: Repository, { title, body }: IssueText, by: Account): Issue {
  checkText({ title, body });
  const number = repository.issues.length + 1;
  return {
    ...newPost(repository, body, by),
    repository,
    number,
    title,
    state: "open",
    deleted: false,
    labels: [],
    comments: [],
  };
}

export async function editIssue(
  issue: Issue,
  { title = issue.title, body = issue.body }: Partial<IssueText>,
  by: Account,
): Promise<void> {
  checkText({ title, body });
  const changes = {
    ...(title !== issue.title && { title: { from: issue.title } }),
    ...(body !== issue.body && { body: { from: issue.body } }),
  };
  if (Object.keys(changes).length === 0) return;
  if (changes.body) issue.editors = [...(issue.editors ?? []), by];
  Object.assign(issue, { title, body, updatedAt: timestamp() });
  await emitIssueEvent(issue, "edited", by, { changes });
}

export async function setState(issue: Issue, state: Issue["state"], by: Account): Promise<void> {
  if (issue.state === state) return;
  Object.assign(issue, { state, updatedAt: timestamp() });
  await emitIssueEvent(issue, state === "open" ? "reopened" : "closed", by);
}

export async function setLabel(issue: Issue, name: string, present: boolean, by: Account): Promise<void> {
  const label = labelNamed(issue.repository, name);
  if (issue.labels.includes(label) === present) return;
  issue.labels = present ? [...issue.labels, label] : issue.labels.filter((other) => other !== label);
  issue.updatedAt = timestamp();
  await emitIssueEvent(issue, present ? "labeled" : "unlabeled", by, { label: labelJson(issue.repository, label) });
}

export function findLabel({ labels }: Repository, name: string): Label | undefined {
  return labels.find((label) => label.name.toLowerCase() === name.toLowerCase());
}

/** The repository's label of this name, made on first use. */
export function labelNamed(repository: Repository, name: string): Label {
  const label = findLabel(repository, name) ?? {
    id: repository.site.nextId(),
    name,
    color: "ededed",
    description: null,
  };
  if (!repository.labels.includes(label)) repository.labels.push(label);
  return label;
}

export function addComment(issue: Issue, body: string, by: Account): Comment {
  checkComment(body);
  const comment = { ...newPost(issue.repository, body, by), earlierBodies: [] };
  issue.comments.push(comment);
  emitCommentEvent(issue, comment, "created", by);
  return comment;
}

export function editComment(issue: Issue, comment: Comment, body: string, by: Account): void {
  checkComment(body);
  const from = comment.body;
  comment.earlierBodies.push(from);
  Object.assign(comment, { body, updatedAt: timestamp() });
  emitCommentEvent(issue, comment, "edited", by, { changes: { body: { from } } });
}

export function deleteComment(issue: Issue, comment: Comment, by: Account): void {
  issue.comments = issue.comments.filter((other) => other !== comment);
  emitCommentEvent(issue, comment, "deleted", by);
}

/** Reacting twice changes nothing. */
export function addReaction(
  site: Site,
  { reactions }: Post,
  content: string,
  author: Account,
): { id: number; isNew: boolean } {
  const earlier = reactions.find((reaction) => reaction.author === author && reaction.content === content);
  const id = earlier?.id ?? site.nextId();
  if (!earlier) reactions.push({ id, author, content });
  return { id, isNew: !earlier };
}

export function newPost({ site }: Repository, body: string, author: Account): Post {
  return { id: site.nextId(), author, body, createdAt: timestamp(), updatedAt: timestamp(), reactions: [] };
}

export async function emitIssueEvent(issue: Issue, action: string, by: Account, fields: object = {}): Promise<void> {
  const { repository, number } = issue;
  if (!isPull(issue)) return emit(repository, `issues.${action}`, by, { ...fields, issue: issueJson(issue) });
  emit(repository, `pull_request.${action}`, by, { ...fields, number, pull_request: await fullPullJson(issue) });
}

/** The message speaks of characters, but the limit is in bytes. */
export function checkComment(body: string): void {
  if (body.trim() === "") throw validationError("IssueComment", "Body cannot be blank");
  if (Buffer.byteLength(body) > 262_144)
    throw validationError("IssueComment", "Body is too long (maximum is 65536 characters)");
}

function checkText({ title, body }: IssueText): void {
  if (title.trim() === "") throw validationError("Issue", "title cannot be blank");
  if ([...title].length > 256) throw validationError("Issue", "title is too long (maximum is 256 characters)");
  if ([...body].length > 65_536) throw validationError("Issue", "body is too long (maximum is 65536 characters)");
}

function emitCommentEvent(issue: Issue, comment: Comment, action: string, by: Account, fields: object = {}): void {
  const subject = { issue: issueJson(issue), comment: commentJson(issue, comment) };
  emit(issue.repository, `issue_comment.${action}`, by, { ...fields, ...subject });
}
