import type { Decision } from "../model/events.ts";
import type { Review } from "../model/review.ts";
import type { RunState } from "../model/state.ts";
import { absentTasks, currentReview, needsReview, repairable, repairTask } from "../review.ts";
import { reviewerRoutes } from "../routing.ts";
import { rulesFor } from "../versions.ts";
import { landedTasks, mergedCommit } from "../views.ts";
import { isAborted, openWork, workId } from "../work.ts";
import { mayStartTasks } from "./approval.ts";
import { nextTry } from "./retries.ts";

/**
 * Has the tip reviewed, and what the review finds repaired. It waits until nothing else is left to do, so the reviewer
 * has all the evidence on tests, and sees the tree that will be published, with a moved base merged in.
 */
export function reviewTip(run: RunState): Decision | undefined {
  if (isAborted(run) || run.reviewFailure !== null || !run.tasks.every(({ end }) => end)) return undefined;
  if (!needsReview(run) || !(run.halt || mayStartTasks(run)) || openWork(run).length > 0) return undefined;
  const review = currentReview(run);
  return review ? addRepair(run, review) : callReviewer(run);
}

function callReviewer(run: RunState): Decision {
  const fail = (reason: string): Decision => ({ type: "review.failed", data: { reason } });
  const calls = run.reviewerCalls.filter(({ subject }) => subject.tree === run.tip.tree);
  const abandoned = run.abandoned[calls.at(-1)?.work ?? ""];
  if (run.halt) return fail(run.halt.reason);
  if (abandoned !== undefined) return fail(`The reviewer could not run. ${abandoned}`);

  const step = nextTry(run, reviewerRoutes(run.spec.policy.routing), calls, rulesFor(run).reviewerAttempts);
  const { reason } = step;
  switch (step.next) {
    case "start": {
      const merged = landedTasks(run).flatMap(({ outline }) => mergedCommit(outline) ?? []);
      const subject = { ...run.tip, base: merged.at(-1) ?? run.spec.base.commit };
      const work = workId.review(run.reviewerCalls.length + 1);
      return { type: "review.started", data: { work, subject, route: step.route, reason } };
    }
    case "wait":
      return {
        type: "wait.started",
        data: { work: workId.wait(run.waits.length + 1), task: null, until: step.until, reason },
      };
    case "stop":
      return fail(reason);
  }
}

/** One verdict gets one repair: if that does not land, the verdict stands. */
function addRepair(run: RunState, review: Review): Decision | undefined {
  const { policy, takenIds, reviewHistory, traits } = run.spec;
  if (traits.reviewsOnly) return undefined;
  const verdicts = run.reviewerCalls.filter(({ report }) => report?.review).length;
  const repairs = run.tasks.filter(({ outline }) => outline.repairsReview && !outline.origin);
  const added = repairs.filter(({ outline }) => !run.plan?.tasks.some(({ id }) => id === outline.id));
  if (run.halt || added.length >= verdicts || repairs.length >= (policy.review?.repairs ?? 0)) return undefined;

  const delivered = run.tasks.filter(({ end }) => end?.status === "landed" || end?.status === "no-change");
  const files = [...delivered.flatMap(({ outline }) => outline.files), ...(reviewHistory?.files ?? [])];
  const ids = [...takenIds, ...run.tasks.map(({ outline }) => outline.id)];
  const task = repairTask(repairable(review, absentTasks(run)), files, ids);
  return task ? { type: "task.added", data: task } : undefined;
}
