// Reads what Octokit throws.
import * as z from "zod";
import { messageOf } from "../../util/errors.ts";

const Headers = z.record(z.string(), z.coerce.string());

export const RestFailure = z.object({
  status: z.number(),
  message: z.string(),
  request: z.object({ method: z.string(), url: z.string() }),
  response: z.object({ headers: Headers }).optional(),
});

export const GraphqlFailure = z.object({
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })),
  headers: Headers,
});

/** The HTTP status of a failed request. A lost connection counts as 500. */
export function statusOf(error: unknown): number | null {
  return RestFailure.safeParse(error).data?.status ?? null;
}

export function lacksPermission(error: unknown): boolean {
  return statusOf(error) === 403 && /not accessible by integration/i.test(messageOf(error));
}

/** Null in place of GitHub's 404. */
export async function unlessMissing<Result>(request: Promise<Result>): Promise<Result | null> {
  try {
    return await request;
  } catch (error) {
    if (statusOf(error) === 404) return null;
    throw error;
  }
}
