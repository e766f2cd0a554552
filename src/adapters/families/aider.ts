import type { FailureKind } from "../../orchestrator/core/model/values.ts";
import { listed } from "../../util/text.ts";
import type { Adapter } from "../definition.ts";
import { allows, type Call, type Ending, effortUpTo, flag, type Invocation } from "../invocation.ts";
import { type Report, tokensIncludingCache } from "../report.ts";
import { lostEdits } from "./aider-edits.ts";
import { promptInFile } from "./prompt.ts";

const switchedOff = [
  ...["auto-commits", "dirty-commits", "gitignore", "pretty", "stream", "check-update", "show-release-notes"],
  ...["show-model-warnings", "analytics", "detect-urls", "suggest-shell-commands", "auto-lint", "auto-test"],
];

// Named in the prompt, they would be given twice, since it loads each file that it sees named.
const instructionFiles = ["AGENTS.md", "CLAUDE.md"];

// Where a model writes whole files, it takes each block in backticks for one, and refuses the reply or overwrites a file.
const tildeFence =
  "\n\nOpen and close the `divisi-result` block with `~~~`, since a block in backticks is taken for a file.";

const resend =
  "\n\nA reply that names a file which is not in the chat has none of its edits applied. So whenever you are told that files were added, send all of your edits again.";

const tokenCounts = /^Tokens: \S+ sent,.* received/gm;

const errorKinds: Record<string, FailureKind> = {
  Authentication: "auth",
  RateLimit: "quota",
  BadRequest: "work",
};

/** Aider, where `selectModel` gives the arguments and variables that choose its model. */
export function aiderFamily(
  selectModel: (call: Call) => Pick<Invocation, "args" | "env">,
): Omit<Adapter, "name" | "title"> {
  return {
    evidence: "binary",
    evidenceVersion: "0.86.2",
    command: "aider",
    install: "pipx install aider-chat",
    env: {
      // It would wrap its errors and its counts at 80 columns.
      COLUMNS: "1000",
      LITELLM_LOCAL_MODEL_COST_MAP: "True",
      // A repository's `.env` would replace its key and its provider's address.
      PYTHON_DOTENV_DISABLED: "1",
    },
    withholds: ["edit", "shell"],
    takesEffort: true,
    instructionFiles,
    strays: [".aider*", ".aider*/**"],

    invoke(call) {
      const { args, env } = selectModel(call);
      const { tmp } = call.folders;
      const edits = call.task !== null && allows(call, "edit");
      const prompt = edits ? call.prompt + resend + (call.answerSchema ? tildeFence : "") : call.prompt;
      return promptInFile({ ...call, prompt }, "--message-file", {
        args: [
          ...[...args, "--yes-always", ...switchedOff.map((feature) => `--no-${feature}`)],
          ...["--chat-history-file", `${tmp}/aider-chat.md`, "--input-history-file", `${tmp}/aider-input`],
          ...["--llm-history-file", `${tmp}/aider-model`, ...instructionFiles.flatMap((name) => ["--read", name])],
          // It would pay to have a long prompt summarised, for a next message that never comes.
          ...["--max-chat-history-tokens", "10000000"],
          ...(edits ? [] : ["--chat-mode", "ask"]),
          ...flag("--reasoning-effort", effortUpTo(call, "high")),
          ...(call.settings.args ?? []),
        ],
        env,
        // With a table in its cache, it uses the prices that it came with and does not ask GitHub for newer ones.
        files: { home: { ".aider/caches/model_prices_and_context_window.json": '{"none":{}}' } },
        readBack: ["aider-model", ...(edits ? ["aider-chat.md"] : [])],
      });
    },
    finish,
  };
}

function finish({ output, files }: Ending, report: Report): void {
  // On stdout the replies are mixed with its own messages.
  if (files["aider-model"]) report.answer = replies(files["aider-model"].toString());
  for (const [line] of output.matchAll(tokenCounts)) {
    report.addTokens(tokensIncludingCache(count(line, "sent"), count(line, "cache hit"), count(line, "received")));
  }
  for (const [, usd] of output.matchAll(/\bCost: \$(\d+\.\d+) message/g)) report.addCost(Number(usd));
  // It exits 0 whatever happened. A count follows each reply, so what comes after the last is not the model's.
  if (!report.hopeless) readFailure(output.split(tokenCounts).at(-1) ?? "", report);
  const lost = lostEdits(files["aider-chat.md"]?.toString() ?? "");
  if (lost.length > 0 && report.failure === null) {
    report.fail(
      "work",
      `it dropped the edits to ${listed(lost)} when it added files to its chat, and they were not sent again`,
    );
  }
}

function readFailure(lastWords: string, report: Report): void {
  const [tokenLimit] = /^Model \S+ has hit a token limit!/m.exec(lastWords) ?? [];
  const [reason, error = ""] = /^litellm\.(\w+?)(?:Error)?:.*/m.exec(lastWords) ?? [];
  const [badEdit] = /^The LLM did not conform to the edit format\./m.exec(lastWords) ?? [];
  if (tokenLimit) report.fail("work", tokenLimit);
  else if (reason) report.fail(errorKinds[error] ?? "infrastructure", reason);
  else if (badEdit) report.fail("work", badEdit);
}

/** Its log also has the examples and earlier replies that it sent. Each line starts with its speaker. */
function replies(log: string): string {
  const lines: string[] = [];
  let isReply = false;
  for (const line of log.split("\n")) {
    if (!line.startsWith("ASSISTANT ")) isReply = line.startsWith("LLM RESPONSE ");
    else if (isReply) lines.push(line.slice("ASSISTANT ".length));
  }
  return lines.join("\n");
}

/** It prints 1,200 as `1.2k`. */
function count(line: string, label: string): number {
  const [, number = "0", thousands] = new RegExp(`([\\d.]+)(k)? ${label}`).exec(line) ?? [];
  return Math.round(Number(number) * (thousands ? 1000 : 1)) || 0;
}
