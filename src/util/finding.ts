import { errorMessage, UserError } from "./errors.ts";

/** The result of one of `divisi doctor`'s checks. Anything but `ok` has a remedy. */
export interface Finding {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
  remedy: string | null;
}

/** `check` returns what it found, or throws. `remedy` is used for an error that has none. */
export async function finding(name: string, remedy: string, check: () => Promise<string>): Promise<Finding> {
  try {
    return { name, status: "ok", detail: await check(), remedy: null };
  } catch (error) {
    const problem = error instanceof UserError ? error.problem : { cause: errorMessage(error), remedy };
    return { name, status: "failed", detail: problem.cause, remedy: problem.remedy };
  }
}

export function asWarning(found: Finding): Finding {
  return found.status === "failed" ? { ...found, status: "warning" } : found;
}
