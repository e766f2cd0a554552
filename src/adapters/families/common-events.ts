import * as z from "zod";
import type { Tokens } from "../../orchestrator/core/model/values.ts";
import { jsonEvents, type Report } from "../report.ts";

/** A count that a tool may leave out, or give as null. */
export const count: z.ZodType<number> = z.number().catch(0);

/** A message's content, which is either text or a list of blocks. */
export const messageText: z.ZodType<string> = z.union([
  z.string(),
  z.array(z.object({ text: z.string().default("") })).transform((blocks) => blocks.map(({ text }) => text).join("")),
]);

/** Usage in Anthropic's format, where the input leaves out what was read from the cache or written to it. */
export const anthropicUsage: z.ZodType<Tokens> = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .transform((usage) => ({
    input: usage.input_tokens + usage.cache_creation_input_tokens,
    cachedInput: usage.cache_read_input_tokens,
    output: usage.output_tokens,
  }));

const Result = z.object({
  type: z.literal("result"),
  subtype: z.string().default("success"),
  is_error: z.boolean().optional(),
  result: z.string().nullish(),
});

/** Reads the final `result` event that several tools have copied from Claude Code, each with `extra` fields. */
export function resultEvent<Extra extends z.ZodRawShape>(
  extra: Extra,
  onResult: (event: z.infer<z.ZodObject<Extra>>, report: Report) => void,
): (line: string, report: Report) => void {
  return jsonEvents(
    () => z.intersection(Result, z.object(extra)),
    (event, report) => {
      if (event.is_error ?? event.subtype !== "success") report.fail("work", event.result || event.subtype);
      else report.answer = event.result ?? "";
      onResult(event, report);
    },
  );
}

/** Reads one chat message per line. The assistant's last message is the answer. */
export const chatMessages: (line: string, report: Report) => void = jsonEvents(
  () => z.object({ role: z.literal("assistant"), content: messageText }),
  ({ content }, report) => {
    if (content !== "") report.answer = content;
  },
);
