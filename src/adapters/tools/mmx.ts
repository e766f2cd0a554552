import { type Adapter, defineAdapter } from "../definition.ts";
import { programEvents } from "../families/program.ts";
import { invokeTextTool } from "../families/text-edits.ts";
import { flag } from "../invocation.ts";

export const mmx: Adapter = defineAdapter({
  name: "mmx",
  title: "MiniMax CLI",
  evidence: "binary",
  evidenceVersion: "1.0.27",
  note: "It only answers in text, and Divisi makes the edits.",
  command: "mmx",
  install: "npm i -g mmx-cli",
  // Without a region it tries the key on each region's host.
  env: { MINIMAX_REGION: "global" },
  providers: [
    {
      name: "minimax",
      keys: ["MINIMAX_API_KEY"],
      baseUrl: "https://api.minimax.io",
      baseUrlVariable: "MINIMAX_BASE_URL",
    },
  ],
  exitKinds: { 3: "auth", 4: "quota", 5: "infrastructure", 6: "infrastructure" },
  withholds: ["edit", "shell"],

  invoke: (call) => ({
    ...invokeTextTool(call, {
      args: [
        ...["text", "chat", "--messages-file", "-", "--output", "json", "--non-interactive"],
        ...["--max-tokens", "32000", ...flag("--model", call.model)],
      ],
      format: "messages",
    }),
    env: { MINIMAX_BASE_URL: call.endpoint?.url },
    // With its key only in the environment, it says that it has none.
    files: { home: { ".mmx/config.json": JSON.stringify({ api_key: call.endpoint?.key }) } },
  }),
  readLine: programEvents,
});
