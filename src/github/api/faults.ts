import { messageOf, Outage, type Problem, Refusal, UserError } from "../../util/errors.ts";
import { backoffMs, retry } from "../../util/retry.ts";
import { rateLimitWaitMs } from "./rate-limits.ts";
import { refusalOf } from "./refusals.ts";
import { statusOf } from "./replies.ts";

/** `waitMs` is set when a rate limit says how long to stay away. */
export type Diagnosis = { kind: "passing"; waitMs: number | null } | { kind: "lasting"; problem: Problem };

/** Tells a fault that trying again may cure from a refusal that only a person can, and words the remedy. */
export function diagnose(error: unknown): Diagnosis {
  if (error instanceof UserError) return { kind: "lasting", problem: error.problem };
  const waitMs = rateLimitWaitMs(error);
  const problem = waitMs === null ? refusalOf(error) : null;
  return problem ? { kind: "lasting", problem } : { kind: "passing", waitMs };
}

/** When to deliver a job again after its `retries`-th passing fault. */
export function retryDelayMs({ waitMs }: { waitMs: number | null }, retries: number): number {
  return waitMs ?? backoffMs(retries, 500, 5 * 60_000);
}

/** Tries again soon after a passing fault. `work` must be a read, or must look before it writes. */
export function persist<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  return retry(
    work,
    (error, retries) => ((statusOf(error) ?? 0) >= 500 ? ([100, 500][retries] ?? null) : null),
    signal,
  );
}

/** Null when GitHub refuses for good. A passing fault still throws. */
export async function unlessRefused<Result>(request: Promise<Result>): Promise<Result | null> {
  try {
    return await request;
  } catch (error) {
    if (diagnose(error).kind === "passing") throw error;
    return null;
  }
}

/** Throws the error again, for the driver: as an `Outage` if GitHub is down or limits us, or as a `Refusal`. */
export function rethrowForDriver(error: unknown): never {
  const diagnosis = diagnose(error);
  if (diagnosis.kind === "lasting") throw new Refusal(diagnosis.problem, { cause: error });
  const isOutage = (statusOf(error) ?? 0) >= 500 || rateLimitWaitMs(error) !== null;
  throw isOutage ? new Outage(messageOf(error), { cause: error }) : error;
}
