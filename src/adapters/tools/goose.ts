import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count, messageText } from "../families/common-events.ts";
import { promptInFile } from "../families/prompt.ts";
import { type Call, flag } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";
import { jsonEvents } from "../report.ts";

export const goose: Adapter = defineAdapter({
  name: "goose",
  title: "goose",
  evidence: "docs",
  note: "It reads through its shell, so it is given all its tools.",
  command: "goose",
  // A database migration tool has the same name.
  auto: "last",
  env: { GOOSE_MODE: "auto", GOOSE_DISABLE_SESSION_NAMING: "true" },
  // Only providers with a metered key: its ACP providers would sign in with a person's subscription.
  providers: [withDefaultModel.anthropic, withDefaultModel.openai],
  mcp: true,
  takesEffort: true,
  instructionFiles: ["AGENTS.md"],

  invoke: (call) =>
    promptInFile(call, "-i", {
      args: [
        ...["run", "--no-session", "--quiet", "--output-format", "stream-json", "--with-builtin", "developer"],
        ...[...flag("--provider", call.endpoint?.provider), ...flag("--model", call.model)],
        ...[...flag("--max-turns", call.turns), ...(call.settings.args ?? [])],
      ],
      env: call.endpoint ? { [`${call.endpoint.provider.toUpperCase()}_HOST`]: new URL(call.endpoint.url).origin } : {},
      files: { home: { ".config/goose/config.yaml": JSON.stringify({ extensions: extensions(call) }) } },
    }),

  readLine: jsonEvents(
    () =>
      z.discriminatedUnion("type", [
        z.object({ type: z.literal("message"), message: z.object({ role: z.string(), content: messageText }) }),
        z.object({ type: z.literal("error"), error: z.string().catch("it reported an error") }),
        z.object({ type: z.literal("complete"), input_tokens: z.number(), output_tokens: count, cost_usd: count }),
      ]),
    (event, report) => {
      if (event.type === "error") {
        report.fail("work", event.error);
      } else if (event.type === "complete") {
        report.tokens = { input: event.input_tokens, cachedInput: 0, output: event.output_tokens };
        report.addCost(event.cost_usd);
      } else if (event.message.role !== "assistant") {
        // A reply comes in pieces, and the one after the last tool's result is the answer.
        report.answer = "";
      } else if (event.message.content.startsWith("Ran into this error:")) {
        report.fail("work", event.message.content);
      } else {
        report.say(event.message.content);
      }
    },
  ),
});

function extensions({ mcpServers }: Call): object {
  return Object.fromEntries(
    Object.entries(mcpServers).map(([name, { command, args, env }]) => [
      name,
      { type: "stdio", enabled: true, name, description: name, cmd: command, args, envs: env, timeout: 300 },
    ]),
  );
}
