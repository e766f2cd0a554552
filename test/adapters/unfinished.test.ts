// These tools exit 0 when they give up. Half a change can pass the gates, so the adapter has to tell.
import { expect, test } from "vitest";
import type { Adapter } from "../../src/adapters/definition.ts";
import { lostEdits } from "../../src/adapters/families/aider-edits.ts";
import { Report } from "../../src/adapters/report.ts";
import { aider } from "../../src/adapters/tools/aider.ts";
import { gptme } from "../../src/adapters/tools/gptme.ts";
import { openhands } from "../../src/adapters/tools/openhands.ts";

function reportAfter(adapter: Adapter, lines: string[], code: number | null = 0) {
  const report = new Report();
  for (const line of lines) adapter.readLine?.(line, report);
  adapter.finish?.({ code, output: lines.join("\n"), files: {} }, report);
  return report;
}

const counted = "Tokens: 1.2k sent, 20 received.";
const badEdit = "The LLM did not conform to the edit format.";
const rateLimit = "litellm.RateLimitError: GeminiException - Resource exhausted.";

test.each([
  ["a later call is refused", [counted, "Add file to the chat?", rateLimit], "quota"],
  ["the conversation is too long", [counted, "Model gemini/big has hit a token limit!"], "work"],
  ["its last edit does not apply", [counted, badEdit, "Only 3 reflections allowed, stopping."], "work"],
  ["the repair of an edit is refused", [counted, badEdit, rateLimit], "quota"],
  ["it gets over both", [rateLimit, counted, badEdit, counted, "Applied edit to a.py"], undefined],
  ["each reply only names more files", [counted, "Only 3 reflections allowed, stopping."], undefined],
])("aider, when %s", (_, lines, kind) => {
  expect(reportAfter(aider, lines).failure?.kind).toBe(kind);
});

const block = (name: string, text = "self.x") => `${name}\n\`\`\`\n${text}\n\`\`\``;
const change = (name: string) => block(name, "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE");
const added = `> ${counted}\n> new.py\n> Add file to the chat? (Y)es/(N)o [Yes]: y`;

test.each([
  ["another file has the same name", "diff", [change("a/index.ts"), added, change("b/index.ts")], ["a/index.ts"]],
  ["a name is unusual", "diff", [change("#### app/[id]/+page.ts"), added], ["app/[id]/+page.ts"]],
  ["a name is in bold", "diff", [change("**a.py**"), added, added], ["a.py"]],
  ["they are resent with a longer name", "diff", [change("a.py"), added, change("./src/a.py")], []],
  [
    "they are resent beside one that fails",
    "diff",
    [change("a.py"), added, change("a.py"), `> ${counted}\n> ${badEdit}`],
    [],
  ],
  ["they are dropped twice", "diff", [change("a.py"), added, change("a.py"), added], ["a.py"]],
  ["a reply only quotes a file", "diff", [block("a.py"), added], []],
  ["a name has no extension", "whole", [block("Dockerfile"), block(".gitignore"), added], ["Dockerfile", ".gitignore"]],
  [
    "a file's last line looks like a name",
    "whole",
    [block("a.py"), block("b.py"), added, block("a.py"), block("b.py")],
    [],
  ],
  ["a reply lists the files to add", "whole", [block("Please add:", "a.py\nb.py"), block("Or:"), added], []],
])("the edits that aider lost, when %s", (_, format, chat, lost) => {
  expect(lostEdits([`> Model: big with ${format} edit format`, ...chat, `> ${counted}`].join("\n\n"))).toEqual(lost);
});

const reply = (content: string) => JSON.stringify({ type: "message", role: "assistant", content });
const save = '@save(call_1): {"path": "a.txt"}';
const complete = "@complete(call_2): {}";

test.each([
  ["it stops after a tool's call", [reply(save)], 0, "work"],
  ["it answers", [reply(save), reply("Done.")], 0, undefined],
  ["it completes with no words", [reply(save), reply(complete)], 0, undefined],
  ["it completes beside its last edit", [reply(`${save}\n${complete}`)], 0, undefined],
  ["its exit status has the reason", [reply(save)], 75, undefined],
])("gptme, when %s", (_, lines, code, kind) => {
  expect(reportAfter(gptme, lines, code).failure?.kind).toBe(kind);
});

test("gptme is stopped at its limit of steps, unless the last one was its answer", () => {
  const limit = JSON.stringify({ role: "system", content: "Stopped", metadata: { max_steps_stop: true } });
  expect(reportAfter(gptme, [reply(save), limit], null)).toMatchObject({ hopeless: true, failure: { kind: "work" } });
  expect(reportAfter(gptme, [reply("Done."), limit])).toMatchObject({ hopeless: false, failure: null });
});

test("OpenHands, when it stops in a loop", () => {
  const action = JSON.stringify({ source: "agent", action: { kind: "TerminalAction", command: "ls" } });
  expect(reportAfter(openhands, [action, action]).failure?.kind).toBe("work");
});

test("OpenHands, when it finishes with no words", () => {
  const finish = JSON.stringify({ source: "agent", action: { kind: "FinishAction", message: "" } });
  expect(reportAfter(openhands, [finish]).failure).toBeNull();
});
