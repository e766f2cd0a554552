// The `divisi-result` block, with which a task's agent says how far it got.
import * as z from "zod";
import { TaskResult } from "../orchestrator/core/model/outcomes.ts";
import { type AnswerFormat, readAnswer } from "./answer.ts";
import { prose } from "./schemas/fields.ts";

const Status = TaskResult.shape.status;

export const resultFormat: AnswerFormat<TaskResult> = {
  noun: "result",
  block: "divisi-result",
  schema: z
    .object({
      status: Status.describe("How far you got."),
      summary: prose.optional().describe("What you did, what is missing, what stops you, or your question."),
    })
    .transform(({ status, summary = "" }) => ({ status, summary: summary.trim() })),
};

/** `result` is null if the agent gave none. `words` is the rest of what it said. */
export function readResult(text: string): { result: TaskResult | "unreadable" | null; words: string } {
  const answer = readAnswer(text, resultFormat);
  const { words } = answer;
  if (answer.kind === "valid") return { result: answer.value, words };
  if (answer.kind === "invalid") return { result: readLoosely(answer.text) ?? "unreadable", words };
  const unfenced = /^summary:/m.test(words) ? readLoosely(words) : null;
  return { result: unfenced ?? (words.includes(`\`\`\`${resultFormat.block}`) ? "unreadable" : null), words };
}

/** A result gets no repair call, and a summary such as `Added a flag: -v` is not YAML. The status must still be beyond doubt. */
function readLoosely(text: string): TaskResult | null {
  const statusLine = /^status:[ "']*([a-z _-]+)["' ]*(?:#.*)?$/gim;
  const [written, ...others] = [...text.matchAll(statusLine)].map(([, status = ""]) => status.trim().toLowerCase());
  const status = Status.safeParse(written?.replace(/[_ ]/, "-")).data;
  if (!status || others.length > 0) return null;
  const [, summary = ""] = /^summary:(.*)/ims.exec(text.replace(statusLine, "")) ?? [];
  return { status, summary: summary.trim().replace(/\n```$/, "") };
}
