import { roleNames } from "../../config/roles.ts";
import type { Request, RunSpec } from "../../orchestrator/core/model/request.ts";
import { listed, paragraphs } from "../../util/text.ts";
import { asData, gateList, requestSection, untrustedDataRule } from "./sections.ts";

export interface PlannerBrief {
  spec: RunSpec;
  request: Request;
  imagePaths: string[];
  /** An earlier answer that could not be used, and why. */
  repair: { answer: string; problems: string } | null;
}

export function plannerPrompt({ spec, request, imagePaths, repair }: PlannerBrief): string {
  const { policy, takenIds } = spec;
  const introduction = `You are planning a change to the repository in your working directory. Read what you need of it, and \
change nothing: only your answer is kept.

Coding agents will carry out your plan, one to a task, side by side in separate checkouts. Each sees the request and its own task. \
A task lands as one commit, and only if the repository's gates pass with it.

${untrustedDataRule}`;

  const advice = `# A good plan

- Has few tasks. A small request is one task. Split only where the parts can really be done apart.
- Gives tasks disjoint files. Tasks whose files overlap have to run one after the other.
- Keeps tests in the same task as the code that they test.
- Leaves the gates green after each task. If a task cannot pass without another, name that one in \`needs\`, or make them one task.
- Lists in \`files\` all that a task will add, change or delete. A manifest brings its lock file with it.
- Does what was asked, and nothing more.
- Stays out of protected paths unless the request needs them, since a person must then approve the plan: ${listed(policy.protect, 12)}.`;

  const format = `# Your answer

Answer with the plan as YAML in one code block, in this form:

\`\`\`yaml
tasks:
  - id: short-name
    title: A commit subject, in the imperative
    description: |
      What to do and how to tell that it is done, for someone who has not read what you have.
    files: [path/to/file, path/to/folder, "path/**/*.glob"]
\`\`\`

An id has only letters, digits, - and _.${takenIds.length > 0 ? ` These are taken: ${listed(takenIds, 200)}.` : ""} Paths are relative to the repository's root. A task may also have:

- \`needs\`: ids of the tasks that must land first.
- \`role\`: one of ${listed(roleNames(policy.routing), 50)}.
- \`effort\`: low, medium, high or max.
- \`signals\`: checks that it is done, as in \`[{ exists: PATH }, { contains: { path: PATH, text: TEXT } }]\`. Give only those that any correct solution meets.
- \`changesTests: true\`: only if the request means to remove or skip tests, or to change what a gate runs. Adding or updating tests does not need it.`;

  return paragraphs(
    introduction,
    requestSection(request, imagePaths),
    policy.gates.length > 0 && `# The gates\n\n${gateList(policy)}`,
    advice,
    format,
    repair &&
      paragraphs(
        "# Your last answer could not be used",
        asData("your last answer", repair.answer),
        asData("what was wrong", repair.problems),
        "Put these faults right, and answer with the whole plan again.",
      ),
  );
}
