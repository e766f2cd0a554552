import type { Call, Invocation } from "../invocation.ts";

/** After fixed words, so that no tool takes the prompt's start for a flag or a command of its own. */
export function plainPrompt({ prompt }: Pick<Call, "prompt">): string {
  return `Your instructions:\n\n${prompt}`;
}

/** For a tool that is given the path of a file with its prompt, after `flag`. */
export function promptInFile(call: Call, flag: string, invocation: Invocation): Invocation {
  return {
    ...invocation,
    args: [...invocation.args, flag, `${call.folders.tmp}/prompt.md`],
    files: { ...invocation.files, tmp: { ...invocation.files?.tmp, "prompt.md": plainPrompt(call) } },
  };
}
