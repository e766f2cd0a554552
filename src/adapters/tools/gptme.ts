import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../drivers/common-events.ts";
import { direct } from "../drivers/direct-access.ts";
import { jsonEvents } from "../report.ts";

export const gptme: Adapter = defineAdapter({
  name: "gptme",
  title: "gptme",
  evidence: "docs",
  evidenceVersion: "0.33.0",
  command: "gptme",
  install: "pipx install gptme",
  providers: [direct.anthropic, direct.openai],
  exitKinds: { 75: "quota", 76: "auth", 77: "infrastructure" },

  invoke: (call) => ({
    args: [
      ...["--non-interactive", "--output-format", "json", "-w", call.folders.worktree],
      ...["-m", `${call.endpoint?.provider}/${call.model}`, ...(call.settings.args ?? [])],
      "Follow the instructions below.",
    ],
    stdin: call.prompt,
  }),

  readLine: jsonEvents(
    () => {
      const usage = z.object({
        input_tokens: count(),
        output_tokens: count(),
        cache_read_tokens: count(),
        cache_creation_tokens: count(),
      });
      const metadata = z.object({ cost: count(), usage: usage.nullish() });
      return z.object({ role: z.literal("assistant"), content: z.string(), metadata: metadata.nullish() });
    },
    ({ content, metadata }, report) => {
      // It ends by calling a tool, in a message after the one that answers.
      report.say(`${content}\n`);
      if (metadata) report.addCost(metadata.cost);
      if (!metadata?.usage) return;
      const { input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens } = metadata.usage;
      const input = input_tokens + cache_creation_tokens;
      report.addTokens({ input, cachedInput: cache_read_tokens, output: output_tokens });
    },
  ),
});
