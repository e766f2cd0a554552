import type * as z from "zod";

/** An error reply, in GitHub's words. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details: { errors?: object[]; headers?: Record<string, string> } = {},
  ) {
    super(message);
  }
}

export function found<T>(value: T | undefined, message: string = "Not Found"): T {
  if (value === undefined) throw new Refusal(404, message);
  return value;
}

export function invalid(resource: string, message: string): Refusal {
  return new Refusal(422, "Validation Failed", { errors: [{ resource, code: "custom", message }] });
}

export function parsed<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const reasons = result.error.issues.map(({ path, message }) => `For '${path.join("/")}', ${message}.`);
  throw new Refusal(422, `Invalid request.\n\n${reasons.join("\n")}`);
}
