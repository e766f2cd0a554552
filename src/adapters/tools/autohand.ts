import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { plainPrompt } from "../families/prompt.ts";
import { flag } from "../invocation.ts";
import { jsonEvents } from "../report.ts";

export const autohand: Adapter = defineAdapter({
  name: "autohand",
  title: "Autohand Code",
  evidence: "docs",
  evidenceVersion: "0.8.2",
  command: "autohand",
  install: "npm i -g autohand-cli",
  env: { AUTOHAND_SKIP_UPDATE_CHECK: "1" },
  providers: [{ name: "autohand", keys: ["AUTOHAND_API_KEY"], baseUrl: "https://api.autohand.ai", fixedAddress: true }],
  promptInArgument: true,

  invoke: (call) => ({
    args: [
      // Without `--bare` it ignores the key, and starts a login.
      ...["--bare", "--path", call.folders.worktree, "--unrestricted", "--yes", "--output-format", "stream-json"],
      ...[...flag("--model", call.model), ...(call.settings.args ?? []), "-p", plainPrompt(call)],
    ],
  }),

  readLine: jsonEvents(
    () =>
      z.discriminatedUnion("type", [
        z.object({ type: z.literal("result"), content: z.string() }),
        z.object({ type: z.literal("error"), message: z.string() }),
      ]),
    (event, report) => {
      if (event.type === "error") return report.fail("work", event.message);
      report.answer = event.content;
      report.failure = null;
    },
  ),
});
