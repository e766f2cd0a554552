// The `divisi-result` block, with which a task's agent says how far it got.
import * as z from "zod";
import { TaskResult } from "../orchestrator/core/model/outcomes.ts";
import { type AnswerFormat, readAnswer } from "./answer.ts";
import { prose, text } from "./schemas/fields.ts";

const Status = TaskResult.shape.status;

/** `thread` is the number by which the request names a review thread. */
export const ThreadReplies = z.array(z.object({ thread: z.string(), text: z.string() }));
export type ThreadReplies = z.infer<typeof ThreadReplies>;

type ResultAnswer = TaskResult & { replies?: ThreadReplies };

const Reply = z.object({
  thread: text.describe("The thread's number."),
  text: prose.optional().describe("What you did about this thread, or your answer to it."),
});

/** For a task that answers review threads. */
export const resultWithRepliesFormat: AnswerFormat<ResultAnswer> = {
  noun: "result",
  block: "divisi-result",
  schema: z
    .object({
      status: Status.describe("How far you got."),
      summary: prose.optional().describe("What you did, what is missing, what stops you, or your question."),
      replies: z.array(Reply).optional().describe("One for each review thread."),
    })
    .transform(({ status, summary: given = "", replies: written = [] }) => {
      // The format's own placeholder says nothing.
      const summary = ["…", "..."].includes(given.trim()) ? "" : given.trim();
      const replies = written.flatMap(({ thread, text }) => (text?.trim() ? { thread, text: text.trim() } : []));
      if (replies.length === 0) return { status, summary };
      return { status, summary: summary || replies.map(({ text }) => text).join("\n\n"), replies };
    }),
};

export const resultFormat: AnswerFormat<ResultAnswer> = { ...resultWithRepliesFormat, unlisted: ["replies"] };

/** `result` is null if the agent gave none. `words` is the rest of what it said. */
export function readResult(said: string): { result: ResultAnswer | "unreadable" | null; words: string } {
  const answer = readAnswer(said, resultFormat);
  const { words } = answer;
  if (answer.kind === "valid") return { result: answer.value, words };
  if (answer.kind === "invalid") return { result: readLoosely(answer.text) ?? "unreadable", words };
  // The block's name may have been written as a key or a heading, with the rest indented under it.
  const [, named] = words.split(/^[#* ]*divisi-result[:*]*$/m);
  if (named !== undefined) return { result: readLoosely(named.replace(/^ +/gm, "")) ?? "unreadable", words };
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
