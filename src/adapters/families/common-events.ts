import * as z from "zod";
import type { Tokens } from "../../orchestrator/core/model/values.ts";
import { jsonEvents, type Report } from "../report.ts";

/** Reads the closing `result` event that several tools have taken over from Claude Code, each with its own usage. */
export function resultEvent<Extra extends z.ZodRawShape>(
  extra: () => Extra,
  onResult: (event: z.infer<z.ZodObject<Extra>>, report: Report) => void,
): (line: string, report: Report) => void {
  const common = (): z.ZodType<Result> =>
    z.object({
      type: z.literal("result"),
      subtype: z.string().default("success"),
      is_error: z.boolean().optional(),
      result: z.string().nullish(),
    });
  return jsonEvents(
    () => z.intersection(common(), z.object(extra())),
    (event, report) => {
      if (event.is_error ?? event.subtype !== "success") report.fail("work", event.result || event.subtype);
      else report.answer = event.result ?? "";
      onResult(event, report);
    },
  );
}

interface Result {
  subtype: string;
  is_error?: boolean;
  result?: string | null;
}

/** Reads one chat message a line. The assistant's last words are the answer. */
export const chatMessages: (line: string, report: Report) => void = jsonEvents(
  () => z.object({ role: z.literal("assistant"), content: messageText() }),
  ({ content }, report) => {
    if (content !== "") report.answer = content;
  },
);

/** A message's content, which is either text or a list of parts. */
export function messageText(): z.ZodType<string> {
  const parts = z.array(z.object({ text: z.string().default("") }));
  return z.union([z.string(), parts.transform((list) => list.map(({ text }) => text).join(""))]);
}

/** Usage in Anthropic's form, where the input leaves out what was read from the cache or written to it. */
export function anthropicUsage(): z.ZodType<Tokens> {
  return z
    .object({
      input_tokens: count(),
      output_tokens: count(),
      cache_read_input_tokens: count(),
      cache_creation_input_tokens: count(),
    })
    .transform((usage) => ({
      input: usage.input_tokens + usage.cache_creation_input_tokens,
      cachedInput: usage.cache_read_input_tokens,
      output: usage.output_tokens,
    }));
}

/** A count that a tool may leave out, or give as null. */
export function count(): z.ZodType<number> {
  return z.number().catch(0);
}
