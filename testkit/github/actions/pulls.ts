import { commitTree, signerOf, webFlow } from "../git/write.ts";
import { isPull, type Pull } from "../model/conversations.ts";
import type { Repository } from "../model/repository.ts";
import type { Account } from "../model/site.ts";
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

export function mergePull(pull: Pull, by: Account): Promise<string> {
  const { repository, number, head, base } = pull;
  const { git } = repository;
  return git.exclusive(async () => {
    const tip = tipOf(repository, base.branch, "base");
    const tree = await git.mergedTree(tip, head.sha);
    if (!tree || pull.draft || pull.state !== "open") throw new Refusal(405, "Pull Request is not mergeable");
    const message = `Merge pull request #${number} from ${head.branch}\n\n${pull.title}`;
    const sha = await commitTree(git, {
      tree,
      parents: [tip, head.sha],
      message,
      author: signerOf(by),
      committer: webFlow,
    });
    repository.signedByGitHub.add(sha);
    await moveBranch(repository, base.branch, sha, by);
    pull.mergeCommit = sha;
    await setState(pull, "closed", by);
    return sha;
  });
}

function tipOf({ branches }: Repository, branch: string, field: string): string {
  const sha = branches.get(branch);
  if (sha) return sha;
  throw new Refusal(422, "Validation Failed", { errors: [{ resource: "PullRequest", field, code: "invalid" }] });
}
