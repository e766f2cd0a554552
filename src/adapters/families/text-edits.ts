import type { Call, Invocation } from "../invocation.ts";
import { invokeProgram } from "./program.ts";

/** How to ask a tool that only answers in text. */
export interface TextTool {
  args: string[];
  /** `messages`: a JSON list of messages goes in, and a reply in Anthropic's format comes out. */
  format: "text" | "messages";
}

/** The tool is shown files in its prompt, and the edits in its reply are made for it. */
export function invokeTextTool(call: Call, { args, format }: TextTool): Invocation {
  return invokeProgram<TextTool>("text-edits", call, { args: [...args, ...(call.settings.args ?? [])], format });
}
