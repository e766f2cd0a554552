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
