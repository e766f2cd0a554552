import { type Adapter, defineAdapter } from "../definition.ts";
import { programEvents } from "../families/program.ts";
import { invokeTextTool } from "../families/text-edits.ts";
import { flag } from "../invocation.ts";

export const cody: Adapter = defineAdapter({
  name: "cody",
  title: "Cody CLI",
  evidence: "docs",
  note: "For Enterprise accounts. It only answers in text, and Divisi makes the edits. It gives no reason for a failure.",
  command: "cody",
  install: "npm i -g @sourcegraph/cody",
  providers: [{ name: "sourcegraph", keys: ["SRC_ACCESS_TOKEN"], baseUrl: null, baseUrlVariable: "SRC_ENDPOINT" }],
  withholds: ["edit", "shell"],

  invoke: (call) => ({
    ...invokeTextTool(call, {
      args: ["chat", "--stdin", "--silent", "-C", call.folders.worktree, ...flag("--model", call.model)],
      format: "text",
    }),
    env: { SRC_ENDPOINT: call.endpoint?.url },
  }),
  readLine: programEvents,
});
