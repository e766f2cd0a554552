import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { messageOf, Outage, type Problem, Refusal, UserError } from "../../errors.ts";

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
  return waitMs ?? Math.min(500 * 2 ** retries, 5 * 60_000);
}

/** Tries again soon after a passing fault. `work` must be a read, or must look before it writes. */
export async function persist<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  for (const delayMs of [100, 500]) {
    try {
      return await work();
    } catch (error) {
      if (signal?.aborted || (statusOf(error) ?? 0) < 500) throw error;
      await sleep(delayMs, undefined, { signal });
    }
  }
  return work();
}

/** Throws the error again, for the driver: as an `Outage` if GitHub is down or limits us, or as a `Refusal`. */
export function rethrowForDriver(error: unknown): never {
  const diagnosis = diagnose(error);
  if (diagnosis.kind === "lasting") throw new Refusal(diagnosis.problem, { cause: error });
  const isOutage = (statusOf(error) ?? 0) >= 500 || rateLimitWaitMs(error) !== null;
  throw isOutage ? new Outage(messageOf(error), { cause: error }) : error;
}

/** A request that was not sent, because the limits leave no room for it soon. */
export class Deferred extends Error {
  override readonly name = "Deferred";

  constructor(readonly waitMs: number) {
    super(`GitHub's rate limits leave no room for ${Math.ceil(waitMs / 1000)} s.`);
  }
}

const Headers = z.record(z.string(), z.coerce.string());

const RestFailure = z.object({
  status: z.number(),
  message: z.string(),
  request: z.object({ method: z.string(), url: z.string() }),
  response: z.object({ headers: Headers }).optional(),
});

const GraphqlFailure = z.object({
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

export function rateLimitWaitMs(error: unknown): number | null {
  if (error instanceof Deferred) return error.waitMs;
  const graphql = GraphqlFailure.safeParse(error).data;
  if (graphql?.errors.some(({ type }) => type?.startsWith("RATE_LIMIT"))) return askedWaitMs(graphql.headers) ?? 60_000;
  const rest = RestFailure.safeParse(error).data;
  if (rest?.status !== 403 && rest?.status !== 429) return null;
  const limited = rest.status === 429 || /rate limit|abuse detection/i.test(rest.message);
  return askedWaitMs(rest.response?.headers ?? {}) ?? (limited ? 60_000 : null);
}

function askedWaitMs(headers: Record<string, string>): number | null {
  const retryAfter = Number.parseInt(headers["retry-after"] ?? "", 10);
  return Number.isNaN(retryAfter) ? exhaustedForMs(headers) : Math.max(0, retryAfter) * 1000;
}

/** How long until the primary limit is renewed, when these headers say that it is used up. */
export function exhaustedForMs(headers: Record<string, string | number | undefined>): number | null {
  const resetMs = Number(headers["x-ratelimit-reset"]) * 1000;
  if (String(headers["x-ratelimit-remaining"]) !== "0" || Number.isNaN(resetMs)) return null;
  return Math.min(Math.max(resetMs - Date.now(), 1000), 3_600_000);
}

const GRANT = "An owner must grant it in the App's settings and accept the change for this installation.";

function refusalOf(error: unknown): Problem | null {
  const denied = GraphqlFailure.safeParse(error).data?.errors.find(({ type }) =>
    ["FORBIDDEN", "NOT_FOUND", "UNPROCESSABLE", "INSUFFICIENT_SCOPES"].includes(type ?? ""),
  );
  if (denied) return { cause: `GitHub refused a request: ${denied.message}`, remedy: "Check the App's permissions." };

  const failure = RestFailure.safeParse(error).data;
  if (!failure || failure.status >= 500 || failure.status === 408) return null;
  const { status, request } = failure;
  const path = new URL(request.url).pathname;
  const said = failure.message.replace(/ - https?:\S+$/, "").replace(/\.$/, "");
  if (/^(?:\/api\/v3)?\/(?:app(?:\/|$)|repos\/[^/]+\/[^/]+\/installation$)/.test(path))
    return appRefusal(status, said, path);
  // Another token cures the first; the second is how GitHub words a burst of writes.
  if (status === 401 || /submitted too quickly/i.test(said)) return null;

  const cause = `GitHub refused \`${request.method} ${path}\` (${status}): ${said}.`;
  if (status === 410)
    return { cause, remedy: "The issue was deleted or issues are off. Ask again from an open issue." };
  if (status === 404) return { cause, remedy: "Check that it still exists and that the App is installed there." };
  if (/archived/i.test(said)) return { cause, remedy: "Unarchive the repository." };
  if (/locked/i.test(said)) return { cause, remedy: "Unlock the conversation." };
  if (lacksPermission(error)) {
    const needed = failure.response?.headers["x-accepted-github-permissions"] ?? permissionFor(path);
    return { cause, remedy: `The App lacks the permission \`${needed}\`. ${GRANT}` };
  }
  return { cause, remedy: "Check the repository's rules and the App's permissions." };
}

function appRefusal(status: number, said: string, path: string): Problem {
  if (status === 401 || !/\/(?:access_tokens|installation)$/.test(path)) {
    return {
      cause: `GitHub refused the App's request (${status}): ${said}.`,
      remedy: "The operator must check APP_ID, the private key, GITHUB_API_URL and the server's clock.",
    };
  }
  const cause = `GitHub gave the App no token (${status}): ${said}.`;
  if (status === 403) return { cause, remedy: "The installation is suspended. An owner must unsuspend it." };
  if (/permission/i.test(said)) return { cause, remedy: `The App lacks the permission \`contents=write\`. ${GRANT}` };
  return { cause, remedy: "The App is no longer installed on this repository. An owner must install it again." };
}

function permissionFor(path: string): string {
  const route = path.replace(/^.*?\/repos\/[^/]+\/[^/]+/, "");
  if (route.includes("/check-")) return "checks=write";
  if (route.startsWith("/pulls")) return "pull_requests=write";
  if (route.startsWith("/issues")) return "issues=write";
  return route.startsWith("/actions") ? "actions=read" : "contents=write";
}
