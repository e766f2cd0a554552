import { type Problem, UserError } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";

/** Everything that is wrong with one settings file or plan, in the order of its lines. */
export class InvalidFile extends UserError {
  /** One sentence for each of the first errors, with its location. */
  readonly problems: string[];

  constructor(
    readonly file: string,
    readonly errors: readonly FileError[],
  ) {
    const sorted = errors.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    const problems = sorted
      .slice(0, maxShown)
      .map((error) => `${formatLocation(file, error)}: ${error.cause} ${error.remedy}`);
    const [only] = sorted;
    const shown = errors.length > maxShown ? `; these are the first ${maxShown}` : "";
    super(
      only && errors.length === 1
        ? { cause: `${formatLocation(file, only)}: ${only.cause}`, remedy: only.remedy }
        : {
            cause: `${file} has ${errors.length} problems${shown}.`,
            remedy: `Correct each one:\n${problems.map((problem) => `- ${problem}`).join("\n")}`,
          },
    );
    this.problems = problems;
  }
}

const maxShown = 25;

export interface SourceLocation {
  line?: number;
  /** Such as `tasks[2].files`. */
  key?: string;
}

export type FileError = SourceLocation & Problem;

function formatLocation(file: string, { line, key }: SourceLocation): string {
  return [file, line && `line ${line}`, key && `at ${quoted(key, 120)}`].filter(Boolean).join(", ");
}
