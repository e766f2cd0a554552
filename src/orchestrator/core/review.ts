// Queries on a run's review, shared by the rules, the prompts and every page that shows it.

import { compact, unique } from "../../util/lists.ts";
import { plural } from "../../util/text.ts";
import type { TaskOutline } from "./model/plan.ts";
import type { JudgedCriterion, Review, ReviewFinding, ReviewHistory } from "./model/review.ts";
import type { RunState } from "./model/state.ts";
import { rulesFor } from "./versions.ts";
import { requestedTasks } from "./views.ts";

/** The plan's criteria, then those of the pull request's earlier plans. */
export function reviewCriteria({ plan, spec }: RunState): string[] {
  const own = plan?.criteria ?? [];
  return [...own, ...(spec.reviewHistory?.criteria ?? []).filter((text) => !own.includes(text))];
}

/**
 * Whether the run cannot succeed without a review: it has landed work, claims that a pull request lacks nothing, or is
 * there only for a review and its repair.
 */
export function needsReview(run: RunState): boolean {
  const { traits, policy, reviewHistory } = run.spec;
  if (traits.reviewsOnly) return true;
  const when = policy.review?.when ?? "never";
  if (!rulesFor(run).reviews || !traits.isReviewed || !run.plan || when === "never") return false;
  const isOnlyReview = run.tasks.every(({ outline }) => outline.repairsReview);
  if (!isOnlyReview && !run.tasks.some(({ landing }) => landing) && !claimsToFinish(run)) return false;
  return isOnlyReview || when === "always" || reviewCriteria(run).length > 0 || Boolean(reviewHistory?.review);
}

/** Whether a task that takes up a pull request's unfinished work changed nothing, on its agent's word that it is done. */
function claimsToFinish({ spec, tasks }: RunState): boolean {
  const claims = tasks.filter(({ end }) => end?.unconfirmed);
  return spec.pull !== null && claims.some(({ outline }) => spec.traits.reusesPlan || outline.finishes);
}

/** This run's verdict on its tip. */
export function currentReview(run: RunState): Review | null {
  return ownReviews(run).findLast(({ tree }) => tree === run.tip.tree) ?? null;
}

/** The newest verdict, which may be an earlier run's, and about an earlier tree. */
export function newestReview(run: RunState): Review | null {
  return ownReviews(run).at(-1) ?? run.spec.reviewHistory?.review ?? null;
}

function ownReviews({ reviewerCalls }: RunState): Review[] {
  return reviewerCalls.flatMap(({ report }) => report?.review ?? []);
}

export interface Objections {
  unmet: JudgedCriterion[];
  blocking: ReviewFinding[];
}

/** What keeps a review from passing. */
export function objections(review: Review | null): Objections {
  return {
    unmet: review?.criteria.filter(({ met }) => !met) ?? [],
    blocking: review?.findings.filter(({ blocking }) => blocking) ?? [],
  };
}

export function hasObjections(review: Review | null): boolean {
  const { unmet, blocking } = objections(review);
  return unmet.length + blocking.length > 0;
}

/** Such as "1 criterion unmet, 2 blocking findings". Empty when there are none. */
export function countObjections(review: Review | null): string {
  const { unmet, blocking } = objections(review);
  return compact([
    unmet.length > 0 && `${unmet.length} ${unmet.length === 1 ? "criterion" : "criteria"} unmet`,
    blocking.length > 0 && plural(blocking.length, "blocking finding"),
  ]).join(", ");
}

export function reviewPassed(run: RunState): boolean {
  const review = currentReview(run);
  return review !== null && !hasObjections(review);
}

/** `path:line`, as far as they are known. */
export function findingPlace({ path, line }: ReviewFinding): string | null {
  return path && (line === null ? path : `${path}:${line}`);
}

/** The pull request's tasks that did not land or were dropped, as this run leaves them. */
export function absentTasks(run: RunState): ReviewHistory["absent"] {
  const own = requestedTasks(run).filter(({ outline }) => !outline.repairsReview);
  const earlier = run.spec.reviewHistory?.absent ?? [];
  return [
    ...earlier.filter(({ id }) => !own.some(({ outline }) => outline.id === id)),
    ...own.flatMap(({ outline: { id, title }, end }) =>
      end && end.status !== "landed" && end.status !== "no-change" ? { id, title, status: end.status } : [],
    ),
  ];
}

/**
 * What a repair is asked to put right. While a task is absent an unmet criterion is left alone: it may well be that
 * task's, which has used its attempts, waits for a person or was dropped on purpose.
 */
export function repairable(review: Review | null, absent: ReviewHistory["absent"]): Objections {
  const { unmet, blocking } = objections(review);
  return { unmet: absent.length > 0 ? [] : unmet, blocking };
}

/** The task that repairs what `repairable` gives. Null if that is nothing, or it could change no file. */
export function repairTask({ unmet, blocking }: Objections, files: string[], takenIds: string[]): TaskOutline | null {
  if (unmet.length + blocking.length === 0 || files.length === 0) return null;
  const taken = takenIds.map((id) => id.toLowerCase());
  let number = 1;
  while (taken.includes(`review-${number}`)) number += 1;
  const title = "Fix what the review found";
  return { id: `review-${number}`, title, files: unique(files), needs: [], repairsReview: true };
}
