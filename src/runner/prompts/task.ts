import { resolveRole } from "../../config/roles.ts";
import type { PlannedTask, TaskOutline } from "../../orchestrator/core/model/plan.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import type { Request } from "../../orchestrator/core/model/request.ts";
import type { Objections } from "../../orchestrator/core/review.ts";
import { listed, paragraphs } from "../../util/text.ts";
import { objectionList } from "./reviewer.ts";
import {
  asData,
  bullets,
  gateList,
  type RedGate,
  redGatesNote,
  requestSection,
  untrustedDataRule,
} from "./sections.ts";

export interface TaskBrief {
  policy: Policy;
  request: Request;
  imagePaths: string[];
  task: PlannedTask;
  mayWiden: boolean;
  /** What a review found, if this task repairs that. */
  objections: Objections | null;
  dependencies: Dependency[];
  /** The plan's other tasks, besides those that this one needs. */
  siblings: TaskOutline[];
  /** The names and formats that the plan's tasks must agree on. */
  shared?: string;
  /** Null while it is not known. */
  redGates: RedGate[] | null;
  /** Files that hold conflict markers from merging the base. */
  conflicts: string[];
  retry: LastFailure | null;
  /** The start of the newest changes that did not land, and the file that holds them whole. */
  previousChanges: { excerpt: string; path: string } | null;
  /** The checkout holds the changes of an interrupted attempt. */
  continues: boolean;
  /** The file that says which services have started. */
  servicesStatus: string;
}

export interface Dependency {
  id: string;
  title: string;
  files: string[];
  summary: string;
}

export interface LastFailure {
  reason: string;
  evidence: string;
  /** What the checks on its tests noticed. */
  notices: string[];
}

export function taskPrompt(brief: TaskBrief): string {
  const { policy, request, imagePaths, task, dependencies, retry, previousChanges, continues } = brief;
  const introduction = `You are doing one task of a plan for the repository in your working directory. Other agents do the other \
tasks in their own checkouts, so do yours and no more. Nobody can answer questions while you work: where the request is \
silent, follow the repository's conventions.

Your work is the files as you leave them. You need not commit, and you cannot push.`;

  return paragraphs(
    introduction,
    resolveRole(policy.routing, task.role).prompt,
    untrustedDataRule,
    requestSection(request, imagePaths, "agent"),
    taskSection(brief),
    dependencies.length > 0 && dependenciesSection(dependencies),
    planSection(brief),
    gatesSection(brief),
    policy.services.length > 0 && servicesSection(brief),
    retry && retrySection(retry),
    previousChanges && previousChangesSection(previousChanges),
    continues &&
      "# Work in progress\n\nAn earlier attempt was cut off. Its changes so far are in the checkout (see `git status`): go on from there.",
    resultSection,
    task.replies && repliesSection,
  );
}

/** The example says `done`, so that a tool which echoes its prompt reports nothing else by accident. */
const resultSection = `# Your answer

End with this block. If your tool has a schema for its final answer, give the same keys there instead.

\`\`\`divisi-result
status: done
summary: |
  In a few sentences, why the change was needed, what you changed, and anything that the reviewer should know.
\`\`\`

The summary becomes the body of your commit, so write plain sentences about the change, not about your steps. The \
maintainers act on the status, so give the one that is true:

- \`done\`: you did all of your task.
- \`partial\`: what you did is sound and can land, but a part of your task is not done. Begin the summary with what is missing.
- \`already-done\`: you changed nothing, because the repository already does all that your task asks. Say where, and how you checked.
- \`blocked\`: the task cannot be done here, or not honestly. Say what stops you, and what would help. Your changes are discarded.
- \`question\`: you need a decision that the request and the code cannot give, and a wrong guess would waste the work. Ask it in the summary. Your changes are discarded.`;

const repliesSection = `Add \`replies\` to that block, with one entry for each review thread in the request. Each is posted in its own thread, so \
speak of that thread alone: what you changed for it, your answer if it asks a question, or why you left it as it is.

\`\`\`yaml
replies:
  - thread: 123 # The number in the thread's label.
    text: |
      Your reply.
\`\`\``;

function taskSection({ task, mayWiden, conflicts, objections }: TaskBrief): string {
  const signals = (task.signals ?? []).map((signal) => {
    if ("exists" in signal) return `\`${signal.exists}\` exists.`;
    if ("gate" in signal) return `The gate \`${signal.gate}\` passes.`;
    return `\`${signal.contains.path}\` contains ${JSON.stringify(signal.contains.text)}.`;
  });
  return paragraphs(
    `# Your task: ${task.id}`,
    asData("task", paragraphs(task.title, task.description)),
    objections &&
      paragraphs(
        "The plan's work is in your checkout, and a reviewer holds these against it. Put each right at its cause, and change nothing else. Where you can show that one is mistaken, leave the code as it is and say why.",
        objectionList(objections),
      ),
    conflicts.length > 0 &&
      `The base branch has been merged into your checkout, and conflicts in ${listed(conflicts, 100)}. Resolve each so that the intent of both sides survives, and leave no marker.`,
    `You own these files:\n${bullets(task.files.map((path) => `\`${path}\``))}`,
    mayWiden
      ? "Change another file only if the task cannot be done without it. If that file is protected or another task's, your work is refused."
      : "Change no other file, or your work is refused.",
    signals.length > 0 && `It is done only when:\n${bullets(signals)}`,
  );
}

function dependenciesSection(dependencies: Dependency[]): string {
  return paragraphs(
    "# What you build on\n\nThese tasks are done, and their work is in your checkout.",
    ...dependencies.map(({ id, title, files, summary }) =>
      asData(`task ${id}`, paragraphs(title, files.length > 0 && `Changed: ${listed(files, 50)}`, summary)),
    ),
  );
}

function planSection({ siblings, shared }: TaskBrief): string {
  const lines = siblings.map(({ id, title, files }) => `${id}: ${title} (${listed(files, 10)})`);
  return paragraphs(
    (shared || siblings.length > 0) && "# The rest of the plan",
    shared && `Every task must use these names and formats exactly:\n\n${asData("shared", shared)}`,
    siblings.length > 0 &&
      `Other agents do these, and their work may not be in your checkout. Leave it to them, and make yours fit with it.\n\n${asData("other tasks", bullets(lines))}`,
  );
}

function servicesSection({ policy, servicesStatus }: TaskBrief): string {
  return `# Services

These were started for you alone, and each gate gets its own afresh: ${listed(policy.services.map(({ name }) => name))}. \
One may have failed, and a gate cannot pass until they all start. Read ${servicesStatus} first: it says which are ready, and why any other is not.`;
}

function gatesSection({ policy, task, redGates }: TaskBrief): string {
  if (policy.gates.length === 0)
    return "# Checking your work\n\nThis repository has no gates, so check your work as well as you can.";
  return paragraphs(
    "# The gates\n\nThese run on your work in a clean checkout, where files that git ignores are absent, and it does not land if it breaks one. Run them before you finish.",
    gateList(policy),
    redGatesNote(redGates),
    task.changesTests
      ? "This task may remove or skip tests, or change what a gate runs, as far as its description calls for."
      : "Do not remove or skip a test, or change what a gate runs: that is noticed and refused. Add tests for what you add, and update an assertion only where the behaviour is meant to change.",
  );
}

function retrySection({ reason, evidence, notices }: LastFailure): string {
  return paragraphs(
    "# The last attempt did not land",
    asData("why", reason),
    evidence && asData("evidence", evidence),
    notices.length > 0 && asData("also noticed in its change", bullets(notices)),
    "Find the cause before you change anything, and do not repeat what failed.",
    "You may also stop. If the task cannot be done honestly, without weakening a test or a check, special-casing what it tests, or going outside the task, " +
      "end with `status: blocked` and say why. That is a good answer, and far better than work that only looks done.",
  );
}

function previousChangesSection({ path, excerpt }: NonNullable<TaskBrief["previousChanges"]>): string {
  return paragraphs(
    "# Earlier changes for this task",
    `They did not land, and are not in your checkout. To start from them, run \`git apply --3way ${path}\`.`,
    asData("previous changes", excerpt),
  );
}
