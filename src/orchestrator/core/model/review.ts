import * as z from "zod";
import { Proof } from "./gate.ts";
import { Notice, Revision, Sha } from "./values.ts";

export const ReviewPolicy = z.object({
  when: z.enum(["auto", "always", "never"]),
  /** The most repairs that one run makes. */
  repairs: z.number(),
  /** The settings have a `review` key. */
  isSet: z.boolean(),
});
export type ReviewPolicy = z.infer<typeof ReviewPolicy>;

export const JudgedCriterion = z.object({ text: z.string(), met: z.boolean(), evidence: z.string() });
export type JudgedCriterion = z.infer<typeof JudgedCriterion>;

export const ReviewFinding = z.object({
  /** Null for a finding about the change as a whole. */
  path: z.string().nullable(),
  line: z.number().nullable(),
  blocking: z.boolean(),
  text: z.string(),
});
export type ReviewFinding = z.infer<typeof ReviewFinding>;

/** The change under review: from where `commit` parted from `base`. */
export const ReviewSubject = Revision.extend({ base: Sha });
export type ReviewSubject = z.infer<typeof ReviewSubject>;

/** A reviewer's verdict on one exact tree. */
export const Review = Revision.extend({
  criteria: z.array(JudgedCriterion),
  findings: z.array(ReviewFinding),
  summary: z.string(),
});
export type Review = z.infer<typeof Review>;

/** What a follow-up takes over from the pull request's earlier runs, since a review is of the whole change. */
export const ReviewHistory = z.object({
  criteria: z.array(z.string()),
  /** What the delivered tasks own, without protected paths. */
  files: z.array(z.string()),
  /** The tasks that did not land, or were dropped. */
  absent: z.array(z.object({ id: z.string(), title: z.string(), status: z.string() })),
  /** The titles of the tasks that changed nothing, on their agents' word that the work was done. */
  claims: z.array(z.string()),
  /** The evidence on the landed tasks' tests. */
  notices: z.array(Notice),
  proofs: z.array(z.object({ task: z.string(), proof: Proof })).optional(),
  /** The newest verdict. */
  review: Review.nullable(),
});
export type ReviewHistory = z.infer<typeof ReviewHistory>;
