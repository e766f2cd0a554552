import type { Notice } from "../../orchestrator/core/model/values.ts";
import { protectedBy } from "../../orchestrator/core/ownership.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { compact, unique } from "../../util/lists.ts";
import { paragraphs } from "../../util/text.ts";
import { changedFiles, lastAttempted, missingTasks, type PullTask } from "../lineage.ts";
import { flakyGates } from "./gates.ts";
import { checkBlockers, type Head } from "./head.ts";
import { codeList, retryOrDrop, sandboxesUsed } from "./phrases.ts";
import { bullets, code, prose } from "./safe.ts";

const noticeLabels: Record<Notice["kind"], string> = {
  "changed-assertion": "Changed assertion",
  "changed-tests": "Changed tests",
  "possible-secret": "Possible secret",
  "new-dependency": "New dependency",
  "install-script": "Install script",
  "missing-content": "Missing content",
  "submodule-edit": "Submodule edit",
  "left-out-file": "Left out",
  "unportable-name": "Unportable name",
};

const maxPerKind = 15;

/** What a reviewer should look at before anything else, most serious first. Empty when there is nothing. */
export function attentionSection(head: Head): string {
  const landed = head.lineage.tasks.filter(({ status }) => status === "landed");
  const notices = (kind: Notice["kind"]): string[] =>
    landed.flatMap((task) =>
      taskNotices(task)
        .filter((notice) => notice.kind === kind)
        .map(({ path, detail }) => `**${noticeLabels[kind]}** in ${code(path)}: ${prose(detail, 400)}`),
    );
  const kinds = [
    ...checkBlockers(head).map(({ details }) => details),
    head.lineage.tasks.filter(({ isReverted }) => isReverted).map(revertedNote),
    notices("changed-assertion"),
    landed.filter(({ planned }) => planned.task.outline.changesTests).map(changesTestsNote),
    notices("changed-tests"),
    notices("possible-secret"),
    notices("submodule-edit"),
    notices("left-out-file"),
    notices("unportable-name"),
    flakyNotes(head, landed),
    compact(landed.map(protectedFilesNote)),
    notices("new-dependency"),
    notices("install-script"),
    compact(landed.map(widenedFilesNote)),
    notices("missing-content"),
    noSandboxNotes(head),
  ]
    .map(unique)
    .filter((items) => items.length > 0);
  if (kinds.length === 0) return "";

  const canRetry = missingTasks(head.lineage).some(({ task }) => !task.end?.held);
  return paragraphs(
    "### Needs attention",
    kinds.map((items) => bullets(items, maxPerKind)).join("\n"),
    canRetry && retryOrDrop,
  );
}

function taskNotices({ task, planned }: PullTask): Notice[] {
  const reports = [decisiveAttempt(planned.task)?.report, decisiveAttempt(task)?.report];
  return compact([...reports, task.landing?.review, task.landing?.round]).flatMap(({ notices }) => notices);
}

function revertedNote({ id }: PullTask): string {
  return `**Reverted:** ${code(id)} landed, but the branch no longer has its change, so it counts as dropped.`;
}

function changesTestsNote({ id }: PullTask): string {
  return `**\`changesTests\`:** ${code(id)} was allowed to remove or skip tests, and to change what a gate runs.`;
}

function flakyNotes({ round }: Head, landed: PullTask[]): string[] {
  const rounds = [round, ...landed.flatMap(({ task, planned }) => [task, planned.task].map((it) => it.landing?.round))];
  return compact(rounds)
    .flatMap(flakyGates)
    .map((gate) => `**Flaky gate:** ${code(gate)} failed, then passed on the same tree.`);
}

function protectedFilesNote(task: PullTask): string | false {
  const files = changedFiles(task).filter(protectedBy(task.planned.run.spec.policy.protect));
  return files.length > 0 && `**Protected files:** ${code(task.id)} changed ${codeList(files)}.`;
}

function widenedFilesNote(task: PullTask): string | false {
  const files = decisiveAttempt(lastAttempted(task))?.widened ?? [];
  return files.length > 0 && `**Beyond the plan:** ${code(task.id)} also changed ${codeList(files)}.`;
}

function noSandboxNotes({ lineage }: Head): string[] {
  const used = lineage.runs.flatMap(({ state }) => sandboxesUsed(state));
  return used.includes("none") ? ["**No sandbox:** agents and gates ran with the server's own access."] : [];
}
