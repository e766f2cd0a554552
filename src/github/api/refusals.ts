import type { Problem } from "../../util/errors.ts";
import { GraphqlFailure, lacksPermission, RestFailure } from "./replies.ts";

/** Null for a fault that may pass by itself. */
export function refusalOf(error: unknown): Problem | null {
  const denied = GraphqlFailure.safeParse(error).data?.errors.find(({ type }) =>
    ["FORBIDDEN", "NOT_FOUND", "UNPROCESSABLE", "INSUFFICIENT_SCOPES"].includes(type ?? ""),
  );
  if (denied) return { cause: `GitHub refused a request: ${denied.message}`, remedy: "Check the App's permissions." };

  const failure = RestFailure.safeParse(error).data;
  if (!failure || failure.status >= 500 || failure.status === 408) return null;
  const { status, request } = failure;
  const path = new URL(request.url).pathname;
  const said = failure.message.replace(/ - https?:\S+$/, "").replace(/\.$/, "");
  const isAsApp = /^(?:\/api\/v3)?\/(?:app(?:\/|$)|repos\/[^/]+\/[^/]+\/installation$)/.test(path);
  if (isAsApp) return appRefusal(status, said, path);
  // A new token cures a 401, and "too quickly" is how GitHub words a burst of writes.
  if (status === 401 || /submitted too quickly/i.test(said)) return null;

  const cause = `GitHub refused \`${request.method} ${path}\` (${status}): ${said}.`;
  if (status === 410)
    return { cause, remedy: "The issue was deleted or issues are off. Ask again from an open issue." };
  if (status === 404) return { cause, remedy: "Check that it still exists and that the App is installed there." };
  if (/archived/i.test(said)) return { cause, remedy: "Unarchive the repository." };
  if (/locked/i.test(said)) return { cause, remedy: "Unlock the conversation." };
  if (lacksPermission(error)) {
    const needed = failure.response?.headers["x-accepted-github-permissions"] ?? permissionFor(path);
    return { cause, remedy: `The App lacks the permission \`${needed}\`. ${grant}` };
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
  if (/permission/i.test(said)) return { cause, remedy: `The App lacks the permission \`contents=write\`. ${grant}` };
  return { cause, remedy: "The App is no longer installed on this repository. An owner must install it again." };
}

const grant = "An owner must grant it in the App's settings and accept the change for this installation.";

function permissionFor(path: string): string {
  const route = path.replace(/^.*?\/repos\/[^/]+\/[^/]+/, "");
  if (route.includes("/check-")) return "checks=write";
  if (route.startsWith("/pulls")) return "pull_requests=write";
  if (route.startsWith("/issues")) return "issues=write";
  return route.startsWith("/actions") ? "actions=read" : "contents=write";
}
