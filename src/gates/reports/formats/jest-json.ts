import * as z from "zod";
import type { TestResult } from "../test-results.ts";
import type { ReportFormat } from "./format.ts";

export const jestJson: ReportFormat = { parse: parseJestJson };

/** What Jest and Vitest write, and our reporter for Node's runner. */
const JestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string().optional(),
      message: z.string().optional(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
          invocations: z.number().optional(),
          location: z.object({ line: z.number() }).nullish(),
        }),
      ),
    }),
  ),
});
export type JestReport = z.infer<typeof JestReport>;

function parseJestJson(text: string): TestResult[] {
  return JestReport.parse(JSON.parse(text)).testResults.flatMap(({ name: file, status, message, assertionResults }) => {
    const tests = assertionResults.map(
      (test): TestResult => ({
        name: [...test.ancestorTitles, test.title].join(" > "),
        title: test.title,
        status: test.status === "passed" || test.status === "failed" ? test.status : "skipped",
        file,
        line: test.location?.line,
        message: test.failureMessages?.join("\n"),
        // Node's runner reports a file as a test when it declares none, or does not load.
        whole: test.title === file || undefined,
        // Jest counts the tries. Vitest keeps the errors of those that failed.
        flaky:
          (test.status === "passed" && ((test.invocations ?? 1) > 1 || !!test.failureMessages?.length)) || undefined,
      }),
    );
    const failedAsAWhole = status === "failed" && !tests.some((test) => test.status === "failed");
    return failedAsAWhole ? [...tests, { name: file, file, status, message, whole: true }] : tests;
  });
}
