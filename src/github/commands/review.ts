import type { Mirror } from "../../git/mirror.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Revision } from "../../orchestrator/core/model/values.ts";
import { changeDiff, maxPatchBytes } from "../../runner/jobs/agent-call.ts";
import { UserError } from "../../util/errors.ts";
import { listed } from "../../util/text.ts";
import { checkName, parseExternalId, reviewCheckId } from "../publish/checks.ts";
import { addConversation } from "../request/comments.ts";
import { findEarlierApproval } from "../request/earlier-work.ts";
import { readCommandComment, withoutNewOutsideText } from "../request/freeze.ts";
import type { GitHubServices } from "../services.ts";
import { type CommandContext, type CommandResult, type CommentCommand, requirePull } from "./context.ts";
import { launch, type RunStart, readBase, readBranchLineage } from "./launch.ts";
import { freezeRequest, openRequest } from "./run.ts";

/** A fork's diff must fit in the prompt, since its reviewer can read the change nowhere else. */
const maxDiffBytes = { fork: 300_000, branch: 2_000_000 };

export const review: CommentCommand = {
  name: "review",
  takes: "nothing",
  hasOptions: true,
  summary: "Reviews a pull request, even one from a fork, and changes nothing.",
  mayStartSentence: true,
  onlyReads: true,
  timing: "queued",
  isCoveredBy: ({ spec }: RunState): boolean => spec.command === "review",
  async execute(services: GitHubServices, command: CommandContext): Promise<CommandResult> {
    const { repo, trigger, issue, args } = command;
    const pull = requirePull(issue);
    if (pull.isFork) await checkHasNoVerdict(services, command, pull.headCommit);
    const base = await readBase(services, command);
    const { head, diff, binaryFiles } = await readChange(command, base.mirror, base.base.commit);
    checkDiff(diff, pull.isFork);

    // Only Divisi's own pull request has a history to build on. A fork's branch may have the name of one of ours.
    const branch = issue.number === null ? `refs/pull/${pull.number}/head` : pull.branch;
    const lineage = await readBranchLineage(services, command, branch);
    const runStart: RunStart = { ...base, start: head, branch, lineage };
    const { draft, title, body, authorCanWrite } = await openRequest(services, command, runStart);
    await addConversation(repo, trigger, draft);
    const comment = trigger.kind === "comment" ? readCommandComment(repo.api, trigger, draft, args.instructions) : null;
    if (pull.isFork && binaryFiles.length > 0) {
      draft.omit(`Not read: what is binary or not UTF-8 in the change: ${listed(binaryFiles)}.`);
    }
    const frozen = await freezeRequest(command, draft, { title, body, instructions: comment?.instructions ?? "" });
    // A review waits for no approval, and any reviewer but a fork's can run commands.
    const mayReadAll = pull.isFork || base.policy.approval === "never";
    const approval = await findEarlierApproval(services.store.blobs, lineage);
    return launch(services, command, runStart, {
      command: "review",
      plan: { tasks: [] },
      frozen: mayReadAll ? frozen : withoutNewOutsideText(frozen, approval?.outsideText ?? []),
      authorCanWrite,
      ...(pull.isFork && { forkDiff: diff }),
    });
  },
};

/** Checks belong to commits, and anyone can open a pull request at one. A fork's `neutral` must not replace a verdict. */
async function checkHasNoVerdict(
  { store, runs }: GitHubServices,
  { repo: { api } }: CommandContext,
  commit: string,
): Promise<void> {
  const query = { ...api.name, ref: commit, app_id: (await api.identity()).appId, per_page: 100 };
  for (const check of await api.octokit.paginate(api.octokit.rest.checks.listForRef, query)) {
    const id = check.name === checkName(reviewCheckId) && parseExternalId(check.external_id);
    const row = id && (await store.runs.get(id.run));
    if (!row || (await runs.state(row.id)).spec.forkDiff) continue;
    throw new UserError({
      cause: `This very commit was reviewed in pull request ${row.pull}, and a new check would replace that verdict.`,
      remedy: "Ask there.",
    });
  }
}

interface Change {
  head: Revision;
  /** Without the content of binary files. */
  diff: string;
  binaryFiles: string[];
}

/** A fork's commits stay out of the mirror, because every checkout of the repository borrows its objects. */
async function readChange({ repo, issue }: CommandContext, shared: Mirror, base: string): Promise<Change> {
  const { isFork, headCommit } = requirePull(issue);
  await using quarantine = isFork ? await shared.quarantine(base) : null;
  const mirror = quarantine ?? shared;
  await mirror.fetch(() => repo.api.remote("read"), [headCommit]);
  // `changeDiff` leaves out the audit folder, where a stranger could then put anything unseen.
  const patch = isFork
    ? await mirror.patch((await mirror.mergeBase(base, headCommit)) ?? base, headCommit, { maxBytes: maxPatchBytes })
    : await changeDiff(mirror, base, headCommit);
  // Git's output was cut, so what follows a large binary file would be missed.
  if (patch.endsWith("\n… [cut]\n")) throw tooLarge(`${maxPatchBytes / 1_000_000} MB with its binary files`);
  return { head: await mirror.revision(headCommit), ...withoutBinaryContent(patch) };
}

function withoutBinaryContent(patch: string): Omit<Change, "head"> {
  const binaryFiles: string[] = [];
  const files = patch.split(/(?<=\n)(?=diff --git )/).map((file) => {
    const [header = "", content] = file.split("\nGIT binary patch\n");
    if (content === undefined) return file;
    // The first line names the path twice: `diff --git a/PATH b/PATH`.
    const names = header.slice("diff --git ".length, header.indexOf("\n"));
    binaryFiles.push(names.slice(0, (names.length - 1) / 2).replace("a/", ""));
    return `${header}\nBinary content, not shown\n`;
  });
  return { diff: files.join(""), binaryFiles };
}

function checkDiff(diff: string, isFork: boolean): void {
  if (diff === "") {
    throw new UserError({ cause: "This pull request changes no file.", remedy: "Push a change, then ask again." });
  }
  const maxBytes = maxDiffBytes[isFork ? "fork" : "branch"];
  if (Buffer.byteLength(diff) > maxBytes) throw tooLarge(`${maxBytes / 1000} KB${isFork ? " from a fork" : ""}`);
}

function tooLarge(limit: string): UserError {
  return new UserError({
    cause: `The diff is too large to be read whole: a review takes at most ${limit}.`,
    remedy: "Split the pull request, or take generated files out of it.",
  });
}
