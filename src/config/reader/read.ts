import type * as z from "zod";
import type { Problem } from "../../util/errors.ts";
import { parseDocument } from "./document.ts";
import { InvalidFile } from "./errors.ts";
import { Conformer } from "./normalize.ts";
import { shapeOf } from "./shape.ts";

/** Reads a settings file or a plan as people save it. Throws an `InvalidFile` with all that is wrong. */
export function parseFile<Schema extends z.ZodType>(
  file: string,
  content: string | Uint8Array,
  schema: Schema,
): z.output<Schema> {
  const document = parseDocument(file, content);
  const conformer = new Conformer();
  const data = conformer.conform(
    document.kind === "empty" ? { kind: "map", line: 1, entries: [] } : document,
    shapeOf(schema),
    { path: "", key: "", line: document.line },
  );
  const result = schema.safeParse(data);
  const faults = conformer.faults.concat(
    (result.error?.issues ?? []).flatMap((issue) => {
      const place = conformer.placeOf(issue.path);
      return place ? [{ ...place, ...problemOf(issue) }] : [];
    }),
  );
  if (!result.success || faults.length > 0) throw new InvalidFile(file, faults);
  return result.data;
}

/** Reports a problem from a schema's transform or check. */
export function reject(context: z.RefinementCtx, { cause, remedy }: Problem, path: PropertyKey[] = []): never {
  context.addIssue({ code: "custom", message: cause, params: { remedy }, path });
  return undefined as never;
}

function problemOf(issue: z.core.$ZodIssue): Problem {
  if (issue.code === "custom") return { cause: issue.message, remedy: String(issue.params?.remedy) };
  if (issue.code === "too_small") {
    if (issue.origin === "array") return { cause: "The list is empty.", remedy: "Give at least one entry." };
    return { cause: "It is too small.", remedy: `Use ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.` };
  }
  if (issue.code === "too_big") {
    if (issue.origin === "array")
      return { cause: `It has more than the limit of ${issue.maximum} entries.`, remedy: "Use fewer." };
    return { cause: "It is too large.", remedy: `Use at most ${issue.maximum}.` };
  }
  return { cause: `${issue.message}.`, remedy: "See the settings reference." };
}
