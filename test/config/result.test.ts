import { expect, test } from "vitest";
import { readResult } from "../../src/config/result.ts";

const block = (body: string) => `\`\`\`divisi-result\n${body}\n\`\`\``;

test.each([
  ["a block", block("status: partial\nsummary: No docs."), "partial", "No docs."],
  ["the interface's comment", block("status: Done  # done | partial\nsummary: See #4."), "done", "See #4."],
  ["JSON", block('{"status": "question", "summary": "Per user?"}'), "question", "Per user?"],
  ["JSON with an underscore", block('{"status": "Already_done", "summary": "See a."}'), "already-done", "See a."],
  ["the format's placeholder", block("status: done\nsummary: …"), "done", ""],
  ["the name as a key", "```yaml\ndivisi-result:\n  status: partial\n  summary: No docs.\n```", "partial", "No docs."],
  ["no summary", block("status: blocked"), "blocked", ""],
  ["a summary that is not YAML", block("status: partial\nsummary: Missing: the docs"), "partial", "Missing: the docs"],
  ["a summary in backticks", block("status: already_done\nsummary: `a` has it"), "already-done", "`a` has it"],
  ["the last of two", `${block("status: done")}\nNo, wait.\n${block("status: blocked")}`, "blocked", ""],
  ["a block after an open fence", `\`\`\`sh\nls\n${block("status: blocked")}`, "blocked", ""],
  ["a block left open", "```divisi-result\nstatus: blocked\nsummary: No key.", "blocked", "No key."],
  ["another language", "I stop.\n```yaml\nstatus: blocked\nsummary: No key.\n```", "blocked", "No key."],
  ["a fence within a line", `I stop. ${block("status: blocked\nsummary: No key.")}`, "blocked", "No key."],
])("%s is read", (_, answer, status, summary) => {
  expect(readResult(answer).result).toEqual({ status, summary });
});

test.each([
  block("status: mostly\nsummary: Nearly."),
  block("status: done | partial"),
  block("status: done\nstatus: blocked"),
  block("summary: I did it."),
  block(""),
  "See ```divisi-result status: blocked```",
])("%j is not taken for done", (answer) => {
  expect(readResult(answer).result).toBe("unreadable");
});

test.each([
  "Added the flag.",
  "The job printed:\nstatus: blocked",
  `<think>\n${block("status: blocked")}\n</think>Done.`,
])("%j has no result", (answer) => {
  expect(readResult(answer).result).toBeNull();
});
