import type { Repository } from "../model/repository.ts";
import type { BareRepository } from "./bare-repository.ts";

export interface BranchUpdate {
  branch: string;
  before: string | undefined;
  after: string | undefined;
}

export async function isForced(git: BareRepository, { before, after }: BranchUpdate): Promise<boolean> {
  return before !== undefined && after !== undefined && (await git.mergeBase(before, after)) !== before;
}

export async function isVerified(
  repository: Repository,
  sha: string,
  git: BareRepository = repository.git,
): Promise<boolean> {
  return repository.signedByGitHub.has(sha) || (await git.attempt(["verify-commit", sha])) !== undefined;
}
