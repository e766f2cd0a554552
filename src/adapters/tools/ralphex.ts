import { type Adapter, defineAdapter } from "../definition.ts";
import { claudeWrapper, pointerPrompt, withPromptFiles } from "../families/claude-wrapper.ts";
import { flag } from "../invocation.ts";

// It commits its plan and moves it, so the plan must lie in the worktree.
const plan = ".ralphex/divisi/plan.md";
const withPlan = `mkdir -p .ralphex/divisi && cp "$1" ${plan} && shift && exec "$0" "$@" ${plan}`;

export const ralphex: Adapter = defineAdapter({
  ...claudeWrapper(),
  name: "ralphex",
  title: "ralphex",
  evidence: "docs",
  note: "It starts Claude Code, without its own reviews.",
  command: "ralphex",
  strays: [".ralphex/divisi/**", ".ralphex/progress/**", ".ralphex/.gitignore"],
  takesEffort: true,
  instructionFiles: ["CLAUDE.md"],

  invoke: (call) =>
    withPromptFiles(call, {
      command: "/bin/sh",
      args: [
        ...["-c", withPlan, String(call.command), `${call.folders.tmp}/plan.md`],
        ...["--no-color", "--tasks-only", "--preserve-anthropic-api-key", "--idle-timeout", "10m"],
        ...flag("--task-model", `${call.model ?? ""}${call.effort ? `:${call.effort}` : ""}` || null),
        ...(call.settings.args ?? []),
      ],
      // The prompt stays out of the plan, where a checkbox of its own would cause further loops.
      files: { tmp: { "plan.md": `# Plan\n\n### Task 1: Follow the instructions\n\n- [ ] ${pointerPrompt(call)}\n` } },
    }),
});
