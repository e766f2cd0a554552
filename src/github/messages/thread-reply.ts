// What Divisi says in a review thread after `fix`.

import { ThreadReplies } from "../../config/result.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { paragraphs } from "../../util/text.ts";
import { addressesThread, changedFiles, lastAttempted, type PullTask } from "../lineage.ts";
import type { Thread } from "../target.ts";
import { orchestrate, type ReadBlob } from "./phrases.ts";
import { code, prose, quotationWithCode } from "./safe.ts";

const maxAnswerBytes = 4000;

/** `tasks` are those that addressed the thread, and `all` is every thread that the run was given. */
export async function threadReply(thread: Thread, all: Thread[], tasks: PullTask[], read: ReadBlob): Promise<string> {
  if (tasks.length === 0) return `No change to ${code(thread.path)} landed, so this is still open.`;
  const replies = tasks.map(async (task) => {
    // An answer may speak of a change that never landed.
    if (!task.landed && task.status !== "no-change") {
      return `Not done: ${code(task.id)} ended ${task.status}. ${prose(task.task.end?.reason ?? "")}`;
    }
    const answer = await findAnswer(thread, all, task, read);
    const noAnswer = `The agent gave no answer to this thread, so it may not have been dealt with. To have it taken up again, reply here and comment ${orchestrate("fix")}.`;
    return paragraphs(answer ? quotationWithCode(answer, maxAnswerBytes) : noAnswer, whatLanded(thread, task));
  });
  return paragraphs(...(await Promise.all(replies)));
}

async function findAnswer(thread: Thread, all: Thread[], task: PullTask, read: ReadBlob): Promise<string> {
  const reports = [lastAttempted(task), task.planned.task].map((each) => decisiveAttempt(each)?.report);
  const digest = reports.find((report) => report?.replies)?.replies;
  const replies = digest ? ThreadReplies.parse(JSON.parse(await read(digest))) : [];
  const own = replies.filter((reply) => reply.thread.match(/\d+/)?.[0] === String(thread.commentId));
  if (own.length > 0) return paragraphs(...own.map(({ text }) => text));

  // What an agent said of its whole task is about this thread only if it had no other.
  const isOnlyThread = all.filter((each) => addressesThread(task, each)).length === 1;
  const words = reports.at(-1)?.answer;
  return isOnlyThread && words ? read(words) : "";
}

/** One commit serves every thread, so this claims no more than that the file is in it. */
function whatLanded({ path }: Thread, task: PullTask): string {
  if (!task.landed) return `${code(task.id)} changed nothing.`;
  const effect = changedFiles(task).includes(path) ? `changed ${code(path)}` : `left ${code(path)} as it was`;
  return `${code(task.id)} landed as ${task.landed.commit}, and ${effect}.`;
}
