import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { messageText } from "../families/common-events.ts";
import { promptInFile } from "../families/prompt.ts";
import { mcpJson } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";
import { jsonEvents } from "../report.ts";

export const openhands: Adapter = defineAdapter({
  name: "openhands",
  title: "OpenHands CLI",
  evidence: "binary",
  evidenceVersion: "1.16.0",
  note: "Its makers only maintain it. It loads the worktree's `.env` and skills, and runs the hooks in its `.openhands`, inside the sandbox. It fetches its makers' skills if it may reach github.com, and turns CRLF into LF in a file that it edits.",
  command: "openhands",
  install: "uv tool install openhands --python 3.12",
  env: { LITELLM_LOCAL_MODEL_COST_MAP: "True", OPENHANDS_SUPPRESS_BANNER: "1" },
  providers: [withDefaultModel.anthropic, withDefaultModel.openai],
  mcp: true,
  // It reads CLAUDE.md only for Anthropic's models, which therefore see it twice.
  instructionFiles: ["AGENTS.md"],

  invoke: (call) =>
    promptInFile(call, "-f", {
      args: ["--headless", "--json", "--override-with-envs", ...(call.settings.args ?? [])],
      env: {
        LLM_MODEL: `${call.endpoint?.provider}/${call.model}`,
        LLM_BASE_URL: call.endpoint?.url,
        LLM_API_KEY: call.endpoint?.key,
      },
      files: { home: { ".openhands/mcp.json": mcpJson(call) } },
    }),

  // It ends with a message, a call of its `finish` tool or an error, and exits 0 in each case.
  readLine: jsonEvents(
    () =>
      z.union([
        z.object({ source: z.literal("agent"), llm_message: z.object({ content: messageText }) }),
        z.object({ action: z.object({ kind: z.literal("FinishAction"), message: z.string() }) }),
        z.object({ kind: z.literal("ConversationErrorEvent"), code: z.string(), detail: z.string() }),
      ]),
    (event, report) => {
      if ("code" in event) report.fail("work", `${event.code}: ${event.detail}`);
      // A `finish` with no words must not look like no ending at all.
      else report.answer = "action" in event ? event.action.message || "\n" : event.llm_message.content;
    },
  ),

  finish({ code }, report) {
    // When it finds itself in a loop, it ends with none of the three.
    if (code === 0 && report.failure === null && report.answer === "") report.fail("work", "it stopped with no answer");
  },
});
