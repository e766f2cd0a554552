import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { direct } from "../families/direct-access.ts";
import { promptInFile } from "../families/prompt.ts";
import { effortUpTo, flag } from "../invocation.ts";
import { tokensIncludingCache } from "../report.ts";

export const rooCode: Adapter = defineAdapter({
  name: "roo-code",
  title: "Roo Code CLI",
  evidence: "docs",
  evidenceVersion: "0.1.17",
  dormant: true,
  note: "It is given no MCP servers, since each of their tools would need approval by name.",
  command: "roo",
  auto: "last",
  providers: [
    direct.anthropic,
    {
      name: "openrouter",
      keys: ["OPENROUTER_API_KEY"],
      baseUrl: "https://openrouter.ai/api/v1",
      fixedAddress: true,
    },
  ],
  takesEffort: true,
  instructionFiles: ["AGENTS.md"],

  invoke: (call) =>
    promptInFile(call, "--prompt-file", {
      args: [
        ...["--print", "-w", call.folders.worktree, "--output-format", "json", "--ephemeral"],
        // It would retry a refused key until its time is up.
        ...["--exit-on-error", ...flag("--reasoning-effort", effortUpTo(call, "xhigh"))],
        ...[...flag("--provider", call.endpoint?.provider), ...flag("-m", call.model), ...(call.settings.args ?? [])],
      ],
    }),

  // Its one object may span lines.
  finish(_ending, report) {
    const cost = z.object({ totalCost: count, inputTokens: count, outputTokens: count, cacheReads: count });
    const schema = z.object({ success: z.boolean(), content: z.string().catch(""), cost: cost.nullish() });
    const result = parseJsonAs(schema, report.answer);
    if (result === null) return;
    report.answer = result.content;
    if (!result.success) report.fail("work", result.content || "it reported that its task failed");
    if (!result.cost) return;
    report.tokens = tokensIncludingCache(result.cost.inputTokens, result.cost.cacheReads, result.cost.outputTokens);
    report.addCost(result.cost.totalCost);
  },
});
