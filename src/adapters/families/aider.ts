import type { FailureKind } from "../../orchestrator/core/model/values.ts";
import type { Adapter } from "../definition.ts";
import { allows, type Call, type Ending, effortUpTo, flag, type Invocation } from "../invocation.ts";
import { type Report, tokensIncludingCache } from "../report.ts";
import { promptInFile } from "./prompt.ts";

const switchedOff = [
  ...["auto-commits", "dirty-commits", "gitignore", "pretty", "stream", "check-update", "show-release-notes"],
  ...["show-model-warnings", "analytics", "detect-urls", "suggest-shell-commands", "auto-lint"],
];

const errorKinds: Record<string, FailureKind> = {
  Authentication: "auth",
  RateLimit: "quota",
  BadRequest: "work",
  ContextWindowExceeded: "work",
};

/** Aider, where `selectModel` gives the arguments and variables that choose its model. */
export function aiderFamily(
  selectModel: (call: Call) => Pick<Invocation, "args" | "env">,
): Omit<Adapter, "name" | "title"> {
  return {
    evidence: "docs",
    evidenceVersion: "0.86",
    command: "aider",
    install: "pipx install aider-chat",
    withholds: ["edit", "shell"],
    takesEffort: true,
    strays: [".aider*", ".aider*/**"],

    invoke(call) {
      const { args, env } = selectModel(call);
      const { tmp } = call.folders;
      return promptInFile(call, "--message-file", {
        args: [
          ...[...args, "--yes-always", ...switchedOff.map((feature) => `--no-${feature}`)],
          ...["--chat-history-file", `${tmp}/aider-chat.md`, "--input-history-file", `${tmp}/aider-input`],
          ...(allows(call, "edit") ? [] : ["--chat-mode", "ask"]),
          ...flag("--reasoning-effort", effortUpTo(call, "high")),
          ...(call.settings.args ?? []),
        ],
        env,
      });
    },
    finish,
  };
}

function finish({ output }: Ending, report: Report): void {
  for (const [line] of output.matchAll(/^Tokens: \S+ sent,.* received/gm)) {
    report.addTokens(tokensIncludingCache(count(line, "sent"), count(line, "cache hit"), count(line, "received")));
  }
  for (const [, usd] of output.matchAll(/\bCost: \$(\d+\.\d+) message/g)) report.addCost(Number(usd));
  // It exits 0 whatever happened. With no tokens counted, the model has not replied, so it did not quote this error.
  const [reason, error = ""] = /^litellm\.(\w+?)(?:Error)?:.*/m.exec(output) ?? [];
  if (reason && report.tokens === null) report.fail(errorKinds[error] ?? "infrastructure", reason);
}

/** It prints 1,200 as `1.2k`. */
function count(line: string, label: string): number {
  const [, number = "0", thousands] = new RegExp(`([\\d.]+)(k)? ${label}`).exec(line) ?? [];
  return Math.round(Number(number) * (thousands ? 1000 : 1)) || 0;
}
