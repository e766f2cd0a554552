import type * as z from "zod";

/** An error response, in GitHub's words. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details: { errors?: object[]; headers?: Record<string, string> } = {},
  ) {
    super(message);
  }
}

export function orNotFound<T>(value: T | undefined, message: string = "Not Found"): T {
  if (value === undefined) throw new HttpError(404, message);
  return value;
}

export function validationError(resource: string, message: string): HttpError {
  return new HttpError(422, "Validation Failed", { errors: [{ resource, code: "custom", message }] });
}

export function parseBody<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const reasons = result.error.issues.map(({ path, message }) => `For '${path.join("/")}', ${message}.`);
  throw new HttpError(422, `Invalid request.\n\n${reasons.join("\n")}`);
}
