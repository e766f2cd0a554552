import { pathMatcher } from "../../../util/path-matcher.ts";
import { listed } from "../../../util/text.ts";
import type { DataOf, Decision } from "../model/events.ts";
import type { Change } from "../model/facts.ts";
import type { Attempt, RunState, Task } from "../model/state.ts";
import type { Failure } from "../model/values.ts";
import { ownerOf, protectedBy, protectedEntries } from "../ownership.ts";
import { signalledGates } from "./verdicts.ts";

type Report = DataOf<"attempt.finished">;

/** Decides what a finished attempt is worth, from its snapshot and never from its words. */
export function judgeAttempt(run: RunState): Decision | undefined {
  for (const task of run.tasks.filter(({ end }) => !end)) {
    for (const attempt of task.attempts) {
      const decision = awaitsJudgement(attempt) && judge(run, task, attempt, attempt.report);
      if (decision) return decision;
    }
  }
  return undefined;
}

/** That a stopped agent did not finish is no failure of its own. */
export function awaitsJudgement(attempt: Attempt): attempt is Attempt & { report: Report } {
  const { report, accepted, failure, stopped } = attempt;
  return report !== null && !accepted && !failure && !(stopped && report.failure);
}

function judge(run: RunState, task: Task, { work }: Attempt, report: Report): Decision | undefined {
  const { id } = task.outline;
  const fail = (failure: Failure): Decision => ({ type: "attempt.failed", data: { work, task: id, failure } });
  const noChange = (reason: string): Decision => ({
    type: "task.ended",
    data: { task: id, status: "no-change", reason },
  });
  const { failure, outcome, change, unmetSignals } = report;

  if (failure) return fail(failure);
  if (outcome) return noChange("Its work is no change to files.");
  if (!change) {
    const gates = signalledGates(task.outline);
    if (gates.length > 0 && !run.tipRound) return undefined;
    const redGates = gates.filter(
      (gate) => !run.tipRound?.verdicts.some((it) => it.gate === gate && it.result === "passed"),
    );
    const unmet = [...unmetSignals, ...redGates.map((gate) => `The gate \`${gate}\` does not pass.`)];
    const hasFileSignal = (task.outline.signals ?? []).length > gates.length;
    if (hasFileSignal && unmet.length === 0) return noChange("Its signals show that the work was already there.");
    return fail({ kind: "work", reason: ["The agent changed nothing.", ...unmet].join(" ") });
  }

  const workflows = heldWorkflows(run, task, change);
  if (workflows.length > 0) {
    const reason = `It changes ${listed(workflows)}, and GitHub refuses a push of workflows from this App. Its patch is held for you to apply.`;
    return { type: "task.ended", data: { task: id, status: "failed", reason, held: true } };
  }
  const { fault, widened } = checkOwnership(run, task, change);
  if (fault) return fail({ kind: "work", reason: fault });
  if (unmetSignals.length > 0) return fail({ kind: "work", reason: unmetSignals.join(" "), fingerprint: change.tree });
  return { type: "attempt.accepted", data: { work, task: id, widened } };
}

/** Another attempt could not help a task whose very job is a workflow. */
function heldWorkflows({ terms }: RunState, { outline }: Task, { files }: Change): string[] {
  if (terms.forge !== "github") return [];
  const isItsJob = pathMatcher(protectedEntries(outline, terms.policy.protect));
  return files.filter((path) => path.startsWith(".github/workflows/") && isItsJob(path));
}

function checkOwnership(run: RunState, task: Task, { files }: Change): { fault?: string; widened: string[] } {
  const { policy, forge } = run.terms;
  const approved = run.approval.status === "approved";
  const mayChange = pathMatcher(approved || forge === "local" ? protectedEntries(task.outline, policy.protect) : []);
  const guarded = files.filter(protectedBy(policy.protect)).filter((path) => !mayChange(path));
  if (guarded.length > 0) {
    const fault = `It changed ${listed(guarded)}. A protected path may change only when an approved plan owns it.`;
    return { fault, widened: [] };
  }

  const owns = ownerOf(task.outline);
  const widened = files.filter((path) => !owns(path));
  if (widened.length === 0) return { widened };
  if (approved || policy.ownership === "strict") {
    return { fault: `It changed ${listed(widened)}, which the task does not own.`, widened };
  }
  for (const { outline } of run.tasks.filter((other) => other !== task && !other.end)) {
    const theirs = widened.filter(ownerOf(outline));
    if (theirs.length > 0)
      return { fault: `It changed ${listed(theirs)}, which the task \`${outline.id}\` owns.`, widened };
  }
  return { widened };
}
