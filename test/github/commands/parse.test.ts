import { expect, test } from "vitest";
import { parseCommand } from "../../../src/github/commands/parse.ts";

test.each([
  ["", "", {}],
  ["add a --verbose flag", "", { instructions: "add a --verbose flag" }],
  ["add a --model flag to the CLI", "", { instructions: "add a --model flag to the CLI" }],
  ["document `--agent codex`", "", { instructions: "document `--agent codex`" }],
  [
    "--agent codex add tests --budget=$2.50",
    "",
    { instructions: "add tests", options: { agent: "codex", budgetUsd: 2.5 } },
  ],
  ["—model Opus\nand below", "", { instructions: "and below", options: { model: "opus" } }],
  ["\nretry the upload", "", { instructions: "retry the upload" }],
  ["fix the typo", "", { instructions: "fix the typo" }],
  ["mix the colours", "", { instructions: "mix the colours" }],
  ["fix --agent codex", "fix", { options: { agent: "codex" } }],
  ["plan keep it small", "plan", { instructions: "keep it small" }],
  ["--agent codex plan", "plan", { options: { agent: "codex" } }],
  ["Approve.", "approve", {}],
  ["approve `network`", "approve", { task: "network" }],
  ["retry --model haiku api", "retry", { task: "api", options: { model: "haiku" } }],
  ["retry api --agent codex", "retry", { task: "api", options: { agent: "codex" } }],
  ["review --budget 1\nMind the tone", "review", { instructions: "Mind the tone", options: { budgetUsd: 1 } }],
  ["review the error messages", "", { instructions: "review the error messages" }],
  ["drop docs", "drop", { task: "docs" }],
])("/orchestrate %j", (text, name, args) => {
  const parsed = parseCommand(` ${text}`);
  expect(parsed.command.name).toBe(name);
  expect(parsed.args).toEqual({ task: null, instructions: "", options: {}, ...args });
});

test.each([
  ["aprove", "Did you mean `/orchestrate approve`?"],
  ["retyr api", "Did you mean `/orchestrate retry api`?"],
  ["stop", "Did you mean `/orchestrate cancel`?"],
  ["--help", "Did you mean `/orchestrate help`?"],
  ["cancel the order on timeout", "takes no other words"],
  ["retry the upload", "takes one task's id"],
  ["drop", "Write `/orchestrate drop TASK`"],
  ["approve --budget 3", "takes no options"],
  ["--agnet codex", "Did you mean `--agent`?"],
  ["add tests --modle haiku", "Did you mean `--model`?"],
  ["add tests --agent", "has no value"],
  ["--agent a --agent b", "given twice"],
  ["--budget 1,000", "US dollars above zero"],
  ["--budget 0", "US dollars above zero"],
  ["--model -rf", "Give a model's name"],
])("/orchestrate %s starts nothing, and says why", (text, message) => {
  expect(() => parseCommand(` ${text}`)).toThrow(message);
});
