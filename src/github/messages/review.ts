// The review, as the description, the comments and its check show it. All that a reviewer wrote is shown as text.

import type { JudgedCriterion, Review, ReviewFinding } from "../../orchestrator/core/model/review.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import {
  countObjections,
  currentReview,
  findingPlace,
  hasObjections,
  newestReview,
  objections,
} from "../../orchestrator/core/review.ts";
import { isLive } from "../../orchestrator/core/views.ts";
import { compact } from "../../util/lists.ts";
import { clip, paragraphs } from "../../util/text.ts";
import type { CheckContent } from "../api/check-runs.ts";
import type { PullReview } from "../pull-review.ts";
import { orchestrate, type Remark, remarkLine } from "./phrases.ts";
import { bullets, code, folded, prose, quotation, table } from "./safe.ts";

/** The summary, the criteria with their evidence, and the findings. A verdict on an earlier commit is folded away. */
export function reviewSection(pull: PullReview | null): string {
  if (!pull?.review) return "";
  const { review, run, isCurrent } = pull;
  if (!isCurrent) {
    return folded(`The review of an earlier commit, ${review.commit.slice(0, 7)}`, reviewDetails(review));
  }
  return paragraphs(reviewDetails(review), reviewedBy(review, run));
}

/** For a description, which has the summary at its top and the findings under "Needs attention". */
export function criteriaSection(pull: PullReview | null, criteria: string[]): string {
  const review = pull?.isCurrent ? pull.review : null;
  if (pull && review) return paragraphs(criteriaTable(review.criteria), reviewedBy(review, pull.run));
  const unchecked = bullets(criteria.map((text) => prose(text, 500)));
  return paragraphs(
    unchecked && paragraphs("No review has checked the head against the plan's criteria:", unchecked),
    reviewSection(pull),
  );
}

function reviewedBy({ commit }: Review, run: RunState): string {
  return `Reviewed at ${commit} by ${reviewerLabel(run)}.`;
}

function criteriaTable(criteria: JudgedCriterion[]): string {
  const rows = criteria.map(({ text, met, evidence }) => [prose(text, 500), met ? "yes" : "**no**", prose(evidence)]);
  return rows.length === 0 ? "" : table(["Criterion", "Met", "Evidence"], rows);
}

function reviewDetails({ summary, criteria, findings }: Review): string {
  return paragraphs(
    quotation(summary, 3000),
    criteriaTable(criteria),
    bullets(findings.map(findingRemark).map(remarkLine), findings.length),
  );
}

function reviewerLabel({ reviewerCalls }: RunState): string {
  const { agent, model } = reviewerCalls.at(-1)?.route ?? {};
  return prose(compact([agent, model && `(${model})`]).join(" "), 120);
}

function findingRemark(finding: ReviewFinding): Remark {
  const place = findingPlace(finding);
  const label = finding.blocking ? "Blocking finding" : "Finding";
  return place ? { label, text: `in ${code(place)}: ${finding.text}` } : { label: `${label}:`, text: finding.text };
}

function unmetRemark({ text, evidence }: JudgedCriterion): Remark {
  return { label: "Criterion not met:", text: compact([clip(text, 500), evidence && `(${evidence})`]).join(" ") };
}

/** Why the review keeps a pull request from being complete. An objection stands until a later review drops it. */
export function reviewBlocker(pull: PullReview | null): { title: string; details: Remark[] } | null {
  if (!pull || (pull.failure === null && !hasObjections(pull.review))) return null;
  const { run, failure, review, isCurrent } = pull;
  const { unmet, blocking } = objections(review);
  const repair = run.tasks.findLast(({ outline }) => outline.repairsReview);
  return {
    title: compact([failure !== null && "no usable review", countObjections(review)]).join(", "),
    details: compact<Remark>([
      failure !== null && { label: "No usable review:", text: clip(failure, 500) },
      !isCurrent &&
        review &&
        hasObjections(review) && {
          label: "Still open:",
          text: `the review of ${code(review.commit.slice(0, 7))} found what follows, and no later review has cleared it.`,
        },
      ...unmet.map(unmetRemark),
      ...blocking.map(findingRemark),
      repair &&
        !repair.landing && {
          label: "Not repaired:",
          text: `${code(repair.outline.id)} did not land. ${clip(repair.end?.reason ?? "", 500)}`.trim(),
        },
    ]),
  };
}

/** What a maintainer should know of a review that blocks nothing. */
export function reviewRemarks(pull: PullReview | null): Remark[] {
  if (!pull?.review) return [];
  const { review, isCurrent } = pull;
  if (isCurrent) return review.findings.filter(({ blocking }) => !blocking).map(findingRemark);
  const text = `the branch has changed since the review of ${code(review.commit.slice(0, 7))}.`;
  return reviewBlocker(pull) ? [] : [{ label: "Not reviewed:", text }];
}

/** How to go on, when no task is missing. Empty if the review is current and has passed. */
export function reviewAdvice(pull: PullReview | null): string {
  if (!pull || (pull.isCurrent && !hasObjections(pull.review))) return "";
  return `${orchestrate("retry")} ${pull.isCurrent ? "takes up what the review found" : "has the head reviewed"}.`;
}

/** The `divisi review` check, for a head that the newest review was meant for. */
export function reviewCheck(pull: PullReview, advice: string = reviewAdvice(pull)): CheckContent {
  const blocker = reviewBlocker(pull);
  const review = pull.isCurrent ? pull.review : null;
  const hasCriteria = (review?.criteria.length ?? 0) > 0;
  const passed = hasCriteria
    ? "every criterion is met, and nothing blocks"
    : "nothing blocks, but there are no criteria";
  const title = blocker?.title ?? passed;
  return {
    conclusion: blocker ? "failure" : hasCriteria ? "success" : "neutral",
    title: title.charAt(0).toUpperCase() + title.slice(1),
    summary: paragraphs(review ? reviewSection(pull) : bullets((blocker?.details ?? []).map(remarkLine)), advice),
    failures: (review?.findings ?? []).flatMap(({ path, line, blocking, text }) => {
      const level = blocking ? "failure" : "warning";
      return path ? { path, line: line ?? 1, level, message: text || "The reviewer gave no reason." } : [];
    }),
  };
}

/** The status comment's line on the review. Empty before there is one. */
export function reviewStatus(run: RunState): string {
  const call = run.reviewerCalls.at(-1);
  if (!call) return "";
  const by = reviewerLabel(run);
  if (isLive(call) && !run.outcome) return `Review: ${by} is reading the change.`;
  const review = currentReview(run);
  const found = countObjections(review);
  // The comment's first line has the outcome's reason.
  if (found && run.outcome?.reason?.includes(found)) return `Reviewed by ${by}.`;
  if (review) return `Review by ${by}: ${found || "nothing blocks"}.`;
  const earlier = countObjections(newestReview(run));
  return earlier && `The review of an earlier commit found: ${earlier}.`;
}
