import * as z from "zod";
import type { AnswerFormat } from "./answer.ts";
import { prose } from "./schemas/fields.ts";

const maxFindings = 50;

const criterion = z.object({
  met: z.boolean().describe("Whether you saw that it is true."),
  evidence: prose.optional().describe("What shows it: a file and line, a test, or a command and what it printed."),
});

const finding = z.object({
  path: z.string().trim().optional().describe("The file, from the repository's root."),
  line: z.int().min(0).optional().describe("The line in that file, as it is now."),
  blocking: z.boolean().describe("Whether a maintainer would refuse to merge the change because of it."),
  text: prose.describe("What is wrong, and when it shows."),
});

const schema = z
  .object({
    criteria: z.array(criterion).optional().describe("One entry for each criterion, in their order."),
    findings: z.array(finding).max(maxFindings).optional(),
    summary: prose.optional().describe("What the whole change does, for the pull request."),
  })
  // A block that says nothing must not count as a review that found nothing.
  .refine(({ criteria, findings, summary }) => criteria || findings || summary, {
    message: "It is empty.",
    params: { remedy: "Give `criteria`, `findings` and `summary`." },
  });

export type ReviewerAnswer = z.infer<typeof schema>;

export const reviewerFormat: AnswerFormat<ReviewerAnswer> = { noun: "review", block: "divisi-review", schema };
