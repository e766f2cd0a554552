// Retries must know when a failure is the same as an earlier one. They compare signatures, which are made from recorded
// facts and never from the rules' own sentences, so that rewording a sentence changes no decision.
import type { Diagnosis, RunState } from "../model/state.ts";
import type { Failure, FailureCode } from "../model/values.ts";
import { rulesFor } from "../versions.ts";

interface Finding extends Pick<Failure, "reason" | "evidence" | "fingerprint"> {
  code: FailureCode;
  /** The files, gates or tests at fault. */
  names?: string[];
  /** Whatever else tells two failures with this code apart. */
  details?: string[];
}

/** A failure of the work that a rule found. */
export function diagnose(run: RunState, { code, names = [], details = [], ...failure }: Finding): Diagnosis {
  const { comparedNames, recordsFailureCodes } = rulesFor(run);
  return {
    failure: { kind: "work", ...(recordsFailureCodes && { code }), ...failure },
    signature: JSON.stringify([code, names.length, names.slice(0, comparedNames), details, failure.fingerprint]),
  };
}

/** A failure that a runner reported. Its text is a recorded fact, such as a tool's last words, and cannot change. */
export function reported(failure: Failure): Diagnosis {
  return { failure, signature: JSON.stringify(["reported", failure.reason, failure.fingerprint]) };
}
