import { json } from "node:stream/consumers";
import type { FailureKind } from "../../../orchestrator/core/model/values.ts";
import { errorMessage } from "../../../util/errors.ts";
import { clip } from "../../../util/text.ts";
import type { ProgramEvent, ProgramInput } from "../../families/program.ts";

/** However much JSON escapes, the answer stays within the longest line that the launcher reads. */
const maxAnswerBytes = 600_000;

/** Runs a program: its input comes from stdin, and `work` returns its answer or throws its failure. */
export async function main<Options>(work: (input: ProgramInput<Options>) => Promise<string>): Promise<void> {
  try {
    const answer = await work((await json(process.stdin)) as ProgramInput<Options>);
    emit({ divisi: "answer", text: clip(answer, maxAnswerBytes) });
  } catch (error) {
    const { kind, exitCode } = error instanceof ProgramFailure ? error : new ProgramFailure("infrastructure", "");
    emit({ divisi: "failure", kind, reason: errorMessage(error) });
    process.exitCode = exitCode;
  }
  // A library may keep a connection open.
  process.stdout.write("", () => process.exit());
}

export class ProgramFailure extends Error {
  constructor(
    readonly kind: FailureKind,
    reason: string,
    readonly exitCode: number = 1,
  ) {
    super(reason);
  }
}

export function emit(event: ProgramEvent): void {
  console.log(JSON.stringify(event));
}

export function note(text: string): void {
  console.error(text);
}
