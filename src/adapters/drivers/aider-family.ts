import type { Adapter } from "../definition.ts";
import type { Call, Invocation } from "../invocation.ts";
import { promptInFile } from "./prompt.ts";

/** What every adapter that runs aider shares. */
export const aiderFamily: Pick<Adapter, "evidence" | "evidenceVersion" | "command" | "install" | "strays" | "finish"> =
  {
    evidence: "docs",
    evidenceVersion: "0.86",
    command: "aider",
    install: "pipx install aider-chat",
    strays: [".aider*", ".aider*/**"],

    finish({ output }, report) {
      for (const [, sent = "", received = ""] of output.matchAll(/^Tokens: ([\d.]+k?) sent,.* ([\d.]+k?) received/gm)) {
        report.addTokens({ input: unrounded(sent), cachedInput: 0, output: unrounded(received) });
      }
      for (const [, usd] of output.matchAll(/\bCost: \$(\d+\.\d+) message/g)) report.addCost(Number(usd));
    },
  };

const switchedOff = [
  ...["auto-commits", "dirty-commits", "gitignore", "pretty", "stream", "check-update", "show-release-notes"],
  ...["show-model-warnings", "analytics", "detect-urls", "suggest-shell-commands", "auto-lint"],
];

export function invokeAider(call: Call, { args, env }: Pick<Invocation, "args" | "env">): Invocation {
  const { tmp } = call.folders;
  return promptInFile(call, "--message-file", {
    args: [
      ...[...args, "--yes-always", ...switchedOff.map((feature) => `--no-${feature}`)],
      ...["--chat-history-file", `${tmp}/aider-chat.md`, "--input-history-file", `${tmp}/aider-input`],
      ...(call.settings.args ?? []),
    ],
    env,
  });
}

/** It prints 1,200 as `1.2k`. */
function unrounded(count: string): number {
  return Math.round(Number.parseFloat(count) * (count.endsWith("k") ? 1000 : 1)) || 0;
}
