// Codebuff has no headless command, so its SDK is run here.
import * as z from "zod";
import { messageText } from "../families/common-events.ts";
import { failureKindForStatus } from "../report.ts";
import type { CodebuffOptions } from "../tools/codebuff.ts";
import { useProxy } from "./lib/http.ts";
import { main, note, ProgramFailure } from "./lib/main.ts";
import { loadSdk } from "./lib/sdk.ts";

interface Sdk {
  CodebuffClient: new (options: object) => { run(options: object): Promise<{ output: unknown }> };
}

const Output = z.discriminatedUnion("type", [
  z.object({ type: z.literal("error"), message: z.string(), statusCode: z.number().default(0) }),
  z.object({ type: z.literal("structuredOutput"), value: z.unknown() }),
  z.object({ type: z.enum(["lastMessage", "allMessages"]), value: z.array(z.unknown()) }),
]);
const AssistantMessage = z.object({ role: z.literal("assistant"), content: messageText });

// The SDK says that it runs on Node 18, but calls this, which came with Node 22.
if (!("withResolvers" in Promise)) Object.assign(Promise, { withResolvers });

function withResolvers(): object {
  let settlers = {};
  const promise = new Promise((resolve, reject) => {
    settlers = { resolve, reject };
  });
  return { promise, ...settlers };
}

await main<CodebuffOptions>(async ({ endpoint, prompt, turns, folders, options }) => {
  useProxy();
  const { CodebuffClient } = loadSdk<Sdk>("@codebuff/sdk", options);
  const running = new CodebuffClient({ apiKey: endpoint?.key, cwd: folders.worktree }).run({
    agent: options.agent,
    prompt,
    maxAgentSteps: turns ?? 100,
    handleEvent: (event: unknown) => note(JSON.stringify(event)),
  });
  // An error at the start is thrown, while a later one is returned as the output.
  const state = await running.catch((error: Error & { statusCode?: number }) => {
    throw error.statusCode ? new ProgramFailure(failureKindForStatus(error.statusCode), error.message) : error;
  });
  const output = Output.parse(state.output);
  if (output.type === "error") throw new ProgramFailure(failureKindForStatus(output.statusCode), output.message);
  if (output.type === "structuredOutput") return JSON.stringify(output.value);
  return output.value.flatMap((message) => AssistantMessage.safeParse(message).data?.content ?? []).join("\n");
});
