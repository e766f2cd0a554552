import type { RunState } from "../../orchestrator/core/model/state.ts";
import { decisiveAttempt, landedTasks, unpricedAgents } from "../../orchestrator/core/views.ts";
import type { Store } from "../../store/store.ts";
import { listed, tail } from "../../util/text.ts";
import { say } from "../terminal.ts";

/** Says what a pull request would: the output behind each failure, and what a reviewer should look at. */
export async function explain(store: Store, run: RunState): Promise<void> {
  const show = async (title: string, digest: string | null | undefined): Promise<void> => {
    const output = digest && (await store.blobs.get(digest))?.toString().trim();
    if (output) say(`\n${title}:\n${tail(output, 3000)}\n`);
  };
  const setup = run.base.prepared?.setup;
  if (setup?.ok === false) await show("Set-up printed", setup.output);
  for (const task of run.tasks) {
    const attempt = decisiveAttempt(task);
    if (task.end?.status === "failed") await show(`Why ${task.outline.id} failed`, attempt?.failure?.evidence);
    if (attempt?.report?.outcome) await show(`What ${task.outline.id} found`, attempt.report.answer);
  }
  for (const note of new Set(notes(run))) say(`Note: ${note}`);
}

function notes(run: RunState): string[] {
  const { budgetUsd, dailyBudgetUsd } = run.terms.policy;
  const unpriced = budgetUsd === null && dailyBudgetUsd === null ? [] : unpricedAgents(run);
  const attempts = run.tasks.flatMap((task) => task.attempts);
  const reports = [run.base.round, ...attempts.flatMap(({ report, round }) => [report, round])];
  const notices = landedTasks(run).flatMap((task) => [
    ...task.landing.review.notices,
    ...(decisiveAttempt(task)?.report?.notices ?? []),
  ]);
  return [
    ...[...(run.base.round?.notices ?? []), ...notices].map(
      ({ kind, path, detail }) => `${kind.replaceAll("-", " ")} in ${path}: ${detail}`,
    ),
    ...(run.base.round?.verdicts ?? [])
      .filter(({ result, tests }) => result !== "passed" && !tests && run.base.round?.setup?.ok !== false)
      .map(
        ({ gate }) =>
          `\`${gate}\` is red on the base and has no report, so it blocks no task until one turns it green.`,
      ),
    ...reports
      .flatMap((report) => report?.blockedHosts ?? [])
      .map(({ host, phase }) => `${host} was blocked. To allow it, add it to \`network.${phase}\` in server.yml.`),
    ...(unpriced.length > 0
      ? [`The budget cannot be enforced, because the cost of ${listed(unpriced)} is unknown.`]
      : []),
  ];
}
