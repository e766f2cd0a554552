// Turns a tool that only answers in text into an agent.

import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { count, messageText } from "../families/common-events.ts";
import type { TextTool } from "../families/text-edits.ts";
import { run } from "./lib/commands.ts";
import { buildTextPrompt, parseEditBlocks } from "./lib/edit-blocks.ts";
import { emit, main, ProgramFailure } from "./lib/main.ts";
import { editRemotely } from "./lib/remote-edits.ts";

const Message = z.object({
  content: messageText,
  usage: z.object({ input_tokens: count, output_tokens: count, cache_read_input_tokens: count }).optional(),
});

await main<TextTool>((input) =>
  editRemotely(input, async (view) => {
    const { args, format } = input.options;
    const content = buildTextPrompt(input.prompt, view, input.task !== null);
    const stdin = format === "text" ? content : JSON.stringify([{ role: "user", content }]);
    const { stdout } = await run(String(input.command), args, { input: stdin });
    return parseEditBlocks(format === "text" ? stdout.toString() : readMessage(stdout));
  }),
);

function readMessage(json: Buffer): string {
  const message = parseJsonAs(Message, json);
  if (message === null) throw new ProgramFailure("infrastructure", "it printed no message in the expected format");
  if (message.usage) {
    const { input_tokens: input, cache_read_input_tokens: cachedInput, output_tokens: output } = message.usage;
    emit({ divisi: "tokens", tokens: { input, cachedInput, output } });
  }
  return message.content;
}
