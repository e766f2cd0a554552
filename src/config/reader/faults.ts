import { closest, distance } from "fastest-levenshtein";
import { type Problem, UserError } from "../../errors.ts";
import { clip, listed } from "../../text.ts";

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

/** Someone's text as short inline code that it cannot break out of. */
export function quoted(text: string, maxBytes: number = 80): string {
  const visible = clip(text, maxBytes, "…").replace(/[\p{Cc}\p{Cf}\u2028\u2029\u00a0]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  return text === "" ? '`""`' : `\`${visible.replaceAll("`", "'")}\``;
}

/** The remedy for an unknown name: the nearest right one, or else all of them. */
export function suggestion(name: string, known: readonly string[]): string {
  if (known.length === 0) return "There is none to choose from, so remove it.";
  const typed = name.slice(0, 100).toLowerCase();
  const lowered = known.map((each) => each.toLowerCase());
  const nearest = closest(typed, lowered);
  const begun = lowered.filter((each) => typed.length > 2 && each.startsWith(typed));
  const isNear = distance(typed, nearest) <= Math.min(Math.max(2, typed.length / 3), typed.length - 1);
  const meant = isNear ? nearest : begun.length === 1 ? begun[0] : undefined;
  return meant
    ? `Did you mean ${quoted(known[lowered.indexOf(meant)] ?? meant)}?`
    : `Choose from ${listed(known, 25)}.`;
}
