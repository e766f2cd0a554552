// Where a pull request's review stands, across its runs.

import { taskStatuses } from "../orchestrator/core/model/outcomes.ts";
import type { Review, ReviewHistory } from "../orchestrator/core/model/review.ts";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { protectedEntries } from "../orchestrator/core/ownership.ts";
import { currentReview, needsReview, newestReview, reviewCriteria } from "../orchestrator/core/review.ts";
import { taskProofs } from "../orchestrator/core/test-notices.ts";
import { unique } from "../util/lists.ts";
import { headAfter, type Lineage, taskTestNotices, unfinishedPullTasks } from "./lineage.ts";

export interface PullReview {
  /** The newest run that needed a review. */
  run: RunState;
  /** Nothing has been pushed since that run. */
  isOnHead: boolean;
  /** Why that run could not get a verdict on its tip. */
  failure: string | null;
  /** The newest verdict, with the id that its commit has on GitHub. */
  review: Review | null;
  /** That verdict is about the head. */
  isCurrent: boolean;
}

/** Null for a pull request that never needed a review. */
export function pullReview({ runs }: Lineage, head: string): PullReview | null {
  const last = runs.findLast(({ state }) => needsReview(state));
  if (!last) return null;
  const run = last.state;
  const [review, isOnHead] = [newestReview(run), headAfter(last) === head];
  const failure = currentReview(run) ? null : (run.reviewFailure ?? run.halt?.reason ?? "");
  const signed = review && runs.map(({ publication }) => publication.signedAs[review.commit]).find(Boolean);
  return {
    run,
    isOnHead,
    failure,
    review: review && { ...review, commit: signed ?? review.commit },
    isCurrent: isOnHead && failure === null,
  };
}

/** What the next run's review takes over. Undefined when the pull request has no criteria and never needed a review. */
export function reviewHistory(lineage: Lineage): ReviewHistory | undefined {
  const { runs, tasks } = lineage;
  const states = runs.map(({ state }) => state);
  const criteria = unique(states.flatMap(reviewCriteria));
  if (criteria.length === 0 && !states.some(needsReview)) return undefined;
  const delivered = tasks.filter(({ status }) => taskStatuses[status].succeeded);
  const files = delivered.flatMap(({ planned: { run, task } }) => {
    const guarded = protectedEntries(task.outline, run.spec.policy.protect);
    return task.outline.files.filter((entry) => !guarded.includes(entry));
  });
  return {
    criteria,
    files: unique(files),
    absent: tasks
      .filter((each) => !delivered.includes(each) && !each.planned.task.outline.repairsReview)
      .map(({ id, planned, status }) => ({ id, title: planned.task.outline.title, status })),
    claims: unfinishedPullTasks(lineage).flatMap(({ id, landed, planned }) =>
      landed ? [] : `${id}: ${planned.task.outline.title}`,
    ),
    notices: delivered.flatMap(taskTestNotices),
    proofs: taskProofs(delivered.flatMap(({ history }) => history.map(({ task }) => task))),
    review: states.map(newestReview).findLast(Boolean) ?? null,
  };
}
