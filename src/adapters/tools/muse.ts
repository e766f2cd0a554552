import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { promptInFile } from "../families/prompt.ts";
import { deniedToolNames, effortUpTo, flag } from "../invocation.ts";
import { jsonEvents } from "../report.ts";

const switches = { read: [], search: [], edit: ["--disable-write"], shell: ["--disable-shell"] };

export const muse: Adapter = defineAdapter({
  name: "muse",
  title: "Muse Code",
  evidence: "docs",
  note: "Known only from third parties' copies of its help and accounts of its output. Its flags differ by version.",
  command: "muse",
  install: "curl -fsSL https://dev.meta.ai/install.sh | sh",
  providers: [{ name: "meta", keys: ["META_API_KEY"], baseUrl: "https://api.meta.ai", fixedAddress: true }],
  withholds: ["edit", "shell"],
  takesEffort: true,

  invoke: (call) =>
    promptInFile(call, "--prompt-file", {
      args: [
        ...["exec", "--json", "--user-input-auto-resolve"],
        // `--yolo` also drops its own sandbox, which may be unable to start inside ours.
        ...(call.sandboxed ? ["--yolo"] : ["--approval-mode", "never"]),
        ...[...deniedToolNames(call.tools, switches), ...flag("--reasoning-effort", effortUpTo(call, "xhigh"))],
        ...[...flag("--model", call.model), ...(call.settings.args ?? [])],
      ],
    }),

  readLine: jsonEvents(
    () => {
      const models = z.array(z.object({ input_tokens: count, output_tokens: count }));
      return z.discriminatedUnion("payload_type", [
        z.object({ payload_type: z.literal("run.terminal.completed"), payload: z.object({ text: z.string() }) }),
        z.object({ payload_type: z.literal("run.terminal.failed") }),
        z.object({ payload_type: z.literal("run.usage"), payload: z.object({ models }) }),
      ]);
    },
    (event, report) => {
      if (event.payload_type === "run.terminal.failed") {
        report.fail("work", "it reported that its run failed");
      } else if (event.payload_type === "run.terminal.completed") {
        report.answer = event.payload.text;
      } else {
        for (const { input_tokens: input, output_tokens: output } of event.payload.models) {
          report.addTokens({ input, cachedInput: 0, output });
        }
      }
    },
  ),
});
