import { pathMatcher } from "../../../util/path-matcher.ts";
import { listed } from "../../../util/text.ts";
import type { Change, Decision, EventData } from "../model/events.ts";
import type { Attempt, Diagnosis, RunState, Task } from "../model/state.ts";
import { ownedBy, protectedBy, protectedEntries } from "../ownership.ts";
import { givenUp } from "../results.ts";
import { rulesFor } from "../versions.ts";
import { describeLeftOut, isLive } from "../views.ts";
import { diagnose, reported } from "./failures.ts";
import { signalledGates } from "./verdicts.ts";

type AttemptReport = EventData<"attempt.finished">;

/** Undefined while the attempt cannot be judged yet. */
type Judgement = Diagnosis | Decision | undefined;

/** Judges a finished attempt by the files that it changed, never by what the agent says that it did. */
export function judgeAttempt(run: RunState): Decision | undefined {
  for (const task of run.tasks.filter(({ end }) => !end)) {
    for (const { work, report } of task.attempts.filter(awaitsJudgement)) {
      const judgement = judge(run, task, report);
      if (!judgement) continue;
      if ("type" in judgement) return judgement;
      return { type: "attempt.failed", data: { work, task: task.outline.id, failure: judgement.failure } };
    }
  }
  return undefined;
}

/** The signature of the failure that `judgeAttempt` finds in this state. */
export function attemptSignature(run: RunState, work: string): string | null {
  for (const task of run.tasks) {
    const report = task.attempts.find((attempt) => attempt.work === work)?.report;
    const judgement = report && judge(run, task, report);
    if (judgement && "signature" in judgement) return judgement.signature;
  }
  return null;
}

/** An agent that was stopped before it finished has not failed, and neither has one that gave up. */
export function awaitsJudgement(attempt: Attempt): attempt is Attempt & { report: AttemptReport } {
  const { report, accepted, failure, stopped } = attempt;
  return report !== null && !accepted && !failure && !(stopped && report.failure) && !givenUp(attempt);
}

function judge(run: RunState, task: Task, report: AttemptReport): Judgement {
  const { work, failure, outcome, change, unmetSignals, result } = report;
  const { id } = task.outline;
  if (failure) return reported(failure);
  if (outcome) return endUnchanged(task, "Its work is no change to files.");
  if (!change) return judgeUnchanged(run, task, report);

  const workflows = heldWorkflows(run, task, change);
  if (workflows.length > 0) {
    const reason = `It changes ${listed(workflows)}, and GitHub refuses a push of workflows from this App. Its patch is held for you to apply.`;
    return { type: "task.ended", data: { task: id, status: "failed", reason, held: true } };
  }
  const owns = ownedBy(task.outline, run.spec.policy.lockFiles);
  const widened = change.files.filter((path) => !owns(path));
  const violation = checkProtectedPaths(run, task, change) ?? checkWidening(run, task, widened);
  if (violation) return violation;
  if (unmetSignals.length > 0 && result?.status !== "partial") {
    const reason = unmetSignals.join(" ");
    return diagnose(run, { code: "unmet-signals", details: unmetSignals, reason, fingerprint: change.tree });
  }
  return { type: "attempt.accepted", data: { work, task: id, widened } };
}

function judgeUnchanged(run: RunState, task: Task, report: AttemptReport): Judgement {
  const { unmetSignals, notices, result, lastWords } = report;
  const gates = signalledGates(task.outline);
  if (gates.length > 0 && !run.tipRound) return undefined;
  const redGates = gates.filter(
    (gate) => !run.tipRound?.verdicts.some((it) => it.gate === gate && it.result === "passed"),
  );
  const details = [...unmetSignals, ...redGates];
  const hasFileSignal = (task.outline.signals ?? []).length > gates.length;
  const leftOut = describeLeftOut(notices);
  const unmet = [...unmetSignals, ...redGates.map((gate) => `The gate \`${gate}\` does not pass.`)];
  if (task.outline.replies && leftOut.length === 0 && (lastWords || result?.summary)) {
    return endUnchanged(task, "Its agent replied, and changed nothing.");
  }
  if (result?.status === "already-done") return judgeClaim(task, result.summary, unmet);
  if (hasFileSignal && details.length === 0) {
    return endUnchanged(task, ["Its signals show that the work was already there.", ...leftOut].join(" "));
  }
  return diagnose(run, {
    code: "nothing-changed",
    details,
    reason: [`The agent changed nothing${leftOut.length > 0 ? " that can land" : ""}.`, ...leftOut, ...unmet].join(" "),
  });
}

/** The agent says that the work was already there. `unmet` has a sentence for each signal that says otherwise. */
function judgeClaim(task: Task, summary: string, unmet: string[]): Judgement {
  const { id, signals = [] } = task.outline;
  const claim = `Its agent says that this was already done${summary ? `: ${summary}` : "."}`;
  if (signals.length > 0 && unmet.length === 0) return endUnchanged(task, `Its signals hold. ${claim}`);
  // In a race, a change that may yet land is worth more than a claim.
  const mayLand = (rival: Attempt): boolean =>
    isLive(rival) || Boolean(rival.report?.change && !rival.report.failure && !rival.failure && !givenUp(rival));
  if (task.attempts.some(mayLand)) return undefined;
  const reason = [...unmet, claim].join(" ");
  return { type: "task.ended", data: { task: id, status: "no-change", reason, unconfirmed: true } };
}

function endUnchanged({ outline }: Task, reason: string): Decision {
  return { type: "task.ended", data: { task: outline.id, status: "no-change", reason } };
}

/** A task that is meant to change a workflow can never be pushed, so another attempt would not help. */
function heldWorkflows(run: RunState, { outline }: Task, { files }: Change): string[] {
  if (run.spec.forge !== "github") return [];
  const isIntended = pathMatcher(protectedEntries(outline, run.spec.policy.protect));
  return files.filter((path) => path.startsWith(rulesFor(run).workflowsFolder) && isIntended(path));
}

function checkProtectedPaths(run: RunState, { outline }: Task, { files }: Change): Diagnosis | undefined {
  const { policy, forge } = run.spec;
  const isTrusted = run.approval.status === "approved" || forge === "local";
  const mayChange = pathMatcher(isTrusted ? protectedEntries(outline, policy.protect) : []);
  const names = files.filter(protectedBy(policy.protect)).filter((path) => !mayChange(path));
  if (names.length === 0) return undefined;
  const reason = `It changed ${listed(names)}. A protected path may change only when an approved plan owns it.`;
  return diagnose(run, { code: "protected-path", names, reason });
}

/** `widened` are the files that the task changed without owning them. */
function checkWidening(run: RunState, task: Task, widened: string[]): Diagnosis | undefined {
  const { ownership, lockFiles } = run.spec.policy;
  if (widened.length === 0) return undefined;
  if (run.approval.status === "approved" || ownership === "strict" || task.outline.repairsReview) {
    const reason = `It changed ${listed(widened)}, which the task does not own.`;
    return diagnose(run, { code: "not-owned", names: widened, reason });
  }
  for (const { outline } of run.tasks.filter((other) => other !== task && !other.end)) {
    const names = widened.filter(ownedBy(outline, lockFiles));
    if (names.length === 0) continue;
    const reason = `It changed ${listed(names)}, which the task \`${outline.id}\` owns.`;
    return diagnose(run, { code: "owned-by-other", names, details: [outline.id], reason });
  }
  return undefined;
}
