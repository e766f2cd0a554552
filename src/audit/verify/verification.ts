import { LogError } from "../log.ts";

export interface Verification {
  log: string;
  ok: boolean;
  /** One sentence for each check that passed. */
  checks: string[];
  notes: string[];
  fault: { line: number | null; cause: string } | null;
  sealed: Sealed | null;
}

export interface Sealed {
  run: string;
  entries: number;
  lastHmac: string;
  at: string;
  tree: string;
  previous: { run: string; hmac: string } | null;
  parent: string | null;
}

/** Turns the first `LogError`, or a file that cannot be read, into a failed verification. */
export async function runChecks(log: string, check: (result: Verification) => Promise<void>): Promise<Verification> {
  const result: Verification = { log, ok: true, checks: [], notes: [], fault: null, sealed: null };
  try {
    await check(result);
    return result;
  } catch (error) {
    if (error instanceof LogError) return withFailure(result, error.cause, error.line);
    if (error instanceof Error && "code" in error) return withFailure(result, `It cannot be read: ${error.message}`);
    throw error;
  }
}

export function withFailure(result: Verification, cause: string, line: number | null = null): Verification {
  return { ...result, ok: false, fault: { line, cause } };
}

/** A chain cannot show that a whole log is missing, so this checks the earlier runs that each log names. */
export function checkLinks(results: Verification[]): Verification[] {
  const byRun = new Map(results.flatMap(({ sealed }) => (sealed ? [[sealed.run, sealed]] : [])));
  return results.map((result) => {
    const { previous, parent, entries } = result.sealed ?? {};
    const earlier = previous && byRun.get(previous.run);
    if (earlier && earlier.lastHmac !== previous.hmac) {
      return withFailure(
        result,
        `The log of the previous run, ${previous.run}, does not end as this seal says it did.`,
        entries,
      );
    }
    const absent = [
      previous &&
        !earlier &&
        `The previous run, ${previous.run}, is not among the verified logs. It may never have been merged.`,
      parent && !byRun.has(parent) && `The parent run, ${parent}, is not among the verified logs.`,
    ];
    return {
      ...result,
      checks: [...result.checks, ...(earlier ? [`link: it follows run ${earlier.run}`] : [])],
      notes: [...result.notes, ...absent.flatMap((note) => note || [])],
    };
  });
}
