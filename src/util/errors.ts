export interface Problem {
  /** What did not happen, and why. */
  cause: string;
  remedy: string;
}

/** Something that the reader can put right. Its message is shown as it is, with no stack. */
export class UserError extends Error {
  override readonly name: string = "UserError";

  constructor(
    readonly problem: Problem,
    options?: ErrorOptions,
  ) {
    super(`${problem.cause} ${problem.remedy}`, options);
  }

  /** A plugin throws the library's copy of this class, which is not the command's. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: subclasses inherit this method, and must keep the usual test.
    return this === UserError ? value instanceof Error && "problem" in value : super[Symbol.hasInstance](value);
  }
}

/** The forge is down or says to stay away. Nothing is wrong here, and only waiting helps. */
export class Outage extends Error {
  override readonly name = "Outage";
}

/** The forge says no, and will go on saying so until a person acts. */
export class Refusal extends UserError {
  override readonly name = "Refusal";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
