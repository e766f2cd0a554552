import type { Adapter } from "../definition.ts";
import { findCommand } from "../installation.ts";
import type { Call, Invocation } from "../invocation.ts";
import { anthropic } from "../providers.ts";

/** For orchestrators that start Claude Code. They pass on neither a long prompt nor an answer, so both go in files. */
export function claudeWrapper(...helpers: string[]): Pick<Adapter, "providers" | "obstacle" | "finish" | "auto"> {
  return {
    auto: "last",
    providers: [{ ...anthropic, models: {} }],
    obstacle({ env }) {
      const missing = ["claude", ...helpers].find((name) => findCommand(name, env.PATH) === null);
      return missing === undefined ? null : `It starts \`${missing}\`, which is not on PATH. Install it.`;
    },
    finish({ files }, report) {
      report.answer = files["answer.md"]?.toString() ?? "";
    },
  };
}

/** The one line that the orchestrator is given. */
export function pointerPrompt({ folders: { tmp } }: Pick<Call, "folders">): string {
  return `Follow the instructions in ${tmp}/prompt.md. As your very last step, write your final answer to ${tmp}/answer.md.`;
}

export function withPromptFiles(call: Call, invocation: Invocation): Invocation {
  return {
    ...invocation,
    env: { ANTHROPIC_BASE_URL: call.endpoint?.url, ...invocation.env },
    files: { tmp: { "prompt.md": call.prompt, ...invocation.files?.tmp } },
    readBack: ["answer.md"],
    helpers: ["claude"],
  };
}
