import { commitTree, signerOf, webFlow } from "../git/write.ts";
import { type Account, isPull, type Pull, type Repository } from "../model.ts";
import { invalid, Refusal } from "../refusal.ts";
import { moveBranch } from "./branches.ts";
import { announceIssue, type IssueText, newIssue, setState } from "./issues.ts";

export interface NewPull extends IssueText {
  from: Repository;
  head: string;
  base: string;
  draft: boolean;
}

export function openPull(repository: Repository, options: NewPull, by: Account): Promise<Pull> {
  const { from, head, base, draft } = options;
  return repository.git.exclusive(async () => {
    const headSha = tipOf(from, head, "head");
    const baseSha = tipOf(repository, base, "base");
    const isTwin = (other: Pull): boolean =>
      other.state === "open" &&
      other.head.repository === from &&
      other.head.branch === head &&
      other.base.branch === base;
    if (repository.issues.filter(isPull).some(isTwin)) {
      throw invalid("PullRequest", `A pull request already exists for ${from.owner.login}:${head}.`);
    }
    if ((await repository.git.mergeBase(baseSha, headSha)) === headSha) {
      throw invalid("PullRequest", `No commits between ${base} and ${head}`);
    }
    if (draft && !repository.allowsDrafts) {
      throw invalid("PullRequest", "Draft pull requests are not supported in this repository.");
    }
    const pull: Pull = {
      ...newIssue(repository, options, by),
      head: { repository: from, branch: head, sha: headSha },
      base: { branch: base, sha: baseSha },
      draft,
      mergeCommit: null,
      reviews: [],
      reviewComments: [],
    };
    repository.issues.push(pull);
    await repository.git.run(["update-ref", `refs/pull/${pull.number}/head`, headSha]);
    await announceIssue(pull, "opened", by);
    return pull;
  });
}

export async function setDraft(pull: Pull, draft: boolean, by: Account): Promise<void> {
  if (pull.draft === draft) return;
  if (draft && !pull.repository.allowsDrafts)
    throw new Refusal(422, "Draft pull requests are not supported in this repository.");
  pull.draft = draft;
  await announceIssue(pull, draft ? "converted_to_draft" : "ready_for_review", by);
}

export function mergePull(pull: Pull, method: "merge" | "squash", by: Account): Promise<string> {
  const { repository, number, head, base } = pull;
  const { git } = repository;
  return git.exclusive(async () => {
    const tip = tipOf(repository, base.branch, "base");
    const tree = await git.mergedTree(tip, head.sha);
    if (!tree || pull.draft || pull.state !== "open") throw new Refusal(405, "Pull Request is not mergeable");
    const messages = (await git.log(`${tip}..${head.sha}`)).map(({ message }) => message);
    const shape =
      method === "merge"
        ? { parents: [tip, head.sha], message: `Merge pull request #${number} from ${head.branch}\n\n${pull.title}` }
        : { parents: [tip], message: [`${pull.title} (#${number})`, ...messages].join("\n\n* ") };
    const sha = await commitTree(git, { ...shape, tree, author: signerOf(by), committer: webFlow });
    repository.signedByGitHub.add(sha);
    await moveBranch(repository, base.branch, sha, by);
    pull.mergeCommit = sha;
    await setState(pull, "closed", by);
    if (base.branch === repository.defaultBranch)
      await closeMentioned(repository, [pull.body, ...messages].join("\n"), by);
    return sha;
  });
}

async function closeMentioned(repository: Repository, text: string, by: Account): Promise<void> {
  for (const [, where, number] of text.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w./-]*)#(\d+)/gi)) {
    const issue = repository.issues[Number(number) - 1];
    if (issue && (!where || where === repository.fullName)) await setState(issue, "closed", by);
  }
}

function tipOf({ branches }: Repository, branch: string, field: string): string {
  const sha = branches.get(branch);
  if (sha) return sha;
  throw new Refusal(422, "Validation Failed", { errors: [{ resource: "PullRequest", field, code: "invalid" }] });
}
