// Makes an agent of a tool that only answers in text.
import * as z from "zod";
import { count, messageText } from "../families/common-events.ts";
import type { TextTool } from "../families/text-edits.ts";
import { parseJson } from "../report.ts";
import { run } from "./lib/commands.ts";
import { parseReply, questionFor } from "./lib/edit-blocks.ts";
import { emit, Failure, main } from "./lib/main.ts";
import { editRemotely } from "./lib/remote-edits.ts";

const Message = z.object({
  content: messageText(),
  usage: z.object({ input_tokens: count(), output_tokens: count(), cache_read_input_tokens: count() }).optional(),
});

await main<TextTool>((order) =>
  editRemotely(order, async (view) => {
    const { args, speaks } = order.options;
    const content = questionFor(order.prompt, view, order.task !== null);
    const input = speaks === "text" ? content : JSON.stringify([{ role: "user", content }]);
    const { stdout } = await run(String(order.command), args, { input });
    return parseReply(speaks === "text" ? stdout.toString() : readMessage(stdout));
  }),
);

function readMessage(json: Buffer): string {
  const message = parseJson(Message, json);
  if (message === null) throw new Failure("infrastructure", "it printed no message in the expected format");
  if (message.usage) {
    const { input_tokens: input, cache_read_input_tokens: cachedInput, output_tokens: output } = message.usage;
    emit({ divisi: "tokens", tokens: { input, cachedInput, output } });
  }
  return message.content;
}
