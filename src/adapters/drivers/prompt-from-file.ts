import type { Call, Invocation } from "../invocation.ts";

/** Node gives a child a socket as its stdin, and some tools drop what comes from one without a word. */
export function promptFromFile(call: Call, invocation: Invocation): Invocation {
  const redirecting = 'prompt=$1; shift; exec "$0" "$@" <"$prompt"';
  return {
    ...invocation,
    command: "/bin/sh",
    args: ["-c", redirecting, String(call.command), `${call.folders.tmp}/prompt.md`, ...invocation.args],
    files: { ...invocation.files, tmp: { ...invocation.files?.tmp, "prompt.md": call.prompt } },
  };
}
