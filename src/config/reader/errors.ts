import { type Problem, UserError } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";

/** Everything that is wrong with one settings file or plan, in the order of its lines. */
export class InvalidFile extends UserError {
  /** One sentence for each of the first faults, with its place. */
  readonly problems: string[];

  constructor(
    readonly file: string,
    readonly faults: readonly Fault[],
  ) {
    const sorted = faults.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    const problems = sorted
      .slice(0, mostShown)
      .map((fault) => `${placeOf(file, fault)}: ${fault.cause} ${fault.remedy}`);
    const [only] = sorted;
    const shown = faults.length > mostShown ? `; these are the first ${mostShown}` : "";
    super(
      only && faults.length === 1
        ? { cause: `${placeOf(file, only)}: ${only.cause}`, remedy: only.remedy }
        : {
            cause: `${file} has ${faults.length} problems${shown}.`,
            remedy: `Correct each one:\n${problems.map((problem) => `- ${problem}`).join("\n")}`,
          },
    );
    this.problems = problems;
  }
}

const mostShown = 25;

export interface Place {
  line?: number;
  /** Such as `tasks[2].files`. */
  key?: string;
}

export type Fault = Place & Problem;

function placeOf(file: string, { line, key }: Place): string {
  return [file, line && `line ${line}`, key && `at ${quoted(key, 120)}`].filter(Boolean).join(", ");
}
