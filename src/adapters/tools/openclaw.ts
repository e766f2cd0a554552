import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../drivers/common-events.ts";
import { direct } from "../drivers/direct-access.ts";
import { promptInFile } from "../drivers/prompt.ts";
import { parseJson } from "../report.ts";

export const openclaw: Adapter = defineAdapter({
  name: "openclaw",
  title: "OpenClaw",
  evidence: "docs",
  note: "Needs a version that has `agent exec`. It gives a model 600 seconds by default.",
  command: "openclaw",
  install: "npm i -g openclaw",
  providers: [direct.anthropic, direct.openai, direct.google],

  invoke: (call) =>
    promptInFile(call, "--message-file", {
      args: [
        ...["agent", "exec", "--cwd", call.folders.worktree, "--json", "--auth-env-only"],
        ...["--model", `${call.endpoint?.provider}/${call.model}`, ...(call.settings.args ?? [])],
      ],
    }),

  // Its one object may span lines.
  finish(_ending, report) {
    const schema = z.object({
      ok: z.boolean(),
      status: z.string(),
      final: z.string().nullish(),
      usage: z.object({ input: count(), output: count() }).nullish(),
      costUsd: count(),
    });
    const result = parseJson(schema, report.answer);
    if (result === null) return;
    report.answer = result.final ?? "";
    if (result.usage) report.tokens = { ...result.usage, cachedInput: 0 };
    report.addCost(result.costUsd);
    if (!result.ok) report.fail("work", `it ended with the status \`${result.status}\``);
  },
});
