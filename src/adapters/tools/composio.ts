import { type Adapter, defineAdapter } from "../definition.ts";
import { claudeWrapper, pointerPrompt, withPromptFiles } from "../families/claude-wrapper.ts";
import { invokeProgram, programEvents } from "../families/program.ts";

export const composio: Adapter = defineAdapter({
  ...claudeWrapper("tmux"),
  name: "composio",
  title: "Agent Orchestrator",
  evidence: "docs",
  note: "The npm package, which starts Claude Code in tmux. Its rewrite in Go needs a daemon, and is not supported. The fields of `ao status --json` are unconfirmed.",
  command: "ao",
  install: "npm i -g @aoagents/ao",
  // The hooks by which it watches its agent.
  strays: [".claude/settings.json", ".claude/metadata-updater.sh", ".ao/**"],
  invoke: (call) => withPromptFiles(call, invokeProgram("composio", call, { pointerPrompt: pointerPrompt(call) })),
  readLine: programEvents,
});
