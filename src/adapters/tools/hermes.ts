import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../drivers/common-events.ts";
import { direct } from "../drivers/direct-access.ts";
import { plainPrompt } from "../drivers/prompt.ts";
import { flag } from "../invocation.ts";
import { parseJson } from "../report.ts";

export const hermes: Adapter = defineAdapter({
  name: "hermes",
  title: "Hermes Agent",
  evidence: "docs",
  command: "hermes",
  // A JavaScript engine has the same name.
  auto: "last",
  providers: [direct.anthropic, direct.openai],
  // Its other ways to take a prompt write no usage file.
  promptInArgument: true,

  invoke: (call) => ({
    args: [
      ...["--usage-file", `${call.folders.tmp}/usage.json`, ...flag("--provider", call.endpoint?.provider)],
      ...[...flag("-m", call.model), ...(call.settings.args ?? []), "-z", plainPrompt(call)],
    ],
    readBack: ["usage.json"],
  }),

  finish({ files }, report) {
    const schema = z.object({
      input_tokens: z.number(),
      output_tokens: count(),
      cache_read_tokens: count(),
      cache_write_tokens: count(),
      estimated_cost_usd: count(),
      failed: z.boolean().catch(false),
    });
    const usage = parseJson(schema, files["usage.json"]);
    if (usage === null) return;
    const input = usage.input_tokens + usage.cache_write_tokens;
    report.tokens = { input, cachedInput: usage.cache_read_tokens, output: usage.output_tokens };
    report.addCost(usage.estimated_cost_usd);
    // Older builds exit 0 all the same.
    if (usage.failed) report.fail("work", "it did not complete its run");
  },
});
