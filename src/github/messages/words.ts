// What the planner and the agents said in place of a plan or a change.
import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import { givenUp, lastWords, plannerMessage, shortfall } from "../../orchestrator/core/results.ts";
import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { paragraphs } from "../../util/text.ts";
import { code, quotationWithCode } from "./safe.ts";

export interface Words {
  /** Divisi's own sentence, in plain text with `inline code`. */
  label: string;
  text: string;
}

export function agentsWords(run: RunState): Words[] {
  const message = plannerMessage(run);
  if (message)
    return [{ label: `The planner ${message.kind === "question" ? "asks" : "answers"}`, text: message.text }];
  const failures = lastWords(run).map(({ task, text }) => ({
    label: task === null ? "The planner gave no usable plan, and said" : `${agentOf(task)} changed nothing, and said`,
    text,
  }));
  return [...run.tasks.flatMap(taskWords), ...failures].filter(({ text }) => text !== "");
}

/** Whether `comment` has the words with which the task's agent stopped, or said that there was nothing to do. */
export function quotesAgent(comment: string, task: Task): boolean {
  return taskWords(task).some(({ label }) => comment.includes(`${label}:`));
}

function taskWords(task: Task): Words[] {
  const { outline, attempts, end, landing } = task;
  const agent = agentOf(outline.id);
  if (end?.status === "blocked") {
    return attempts
      .flatMap((attempt) => givenUp(attempt) ?? [])
      .map(({ status, summary }) => ({
        label: `${agent} ${status === "question" ? "asks" : "stopped, and said"}`,
        text: summary,
      }));
  }
  if (landing) return [{ label: `${agent} did only a part, and said`, text: shortfall(task) ?? "" }];
  if (end?.status !== "no-change") return [];
  if (outline.replies)
    return [{ label: `${agent} changed nothing, and replies`, text: decisiveAttempt(task)?.report?.lastWords ?? "" }];
  const claim = attempts.findLast(({ report }) => report?.result?.status === "already-done")?.report?.result;
  return [{ label: `${agent} says that it was already done`, text: claim?.summary ?? "" }];
}

function agentOf(task: string): string {
  return `The agent of ${code(task)}`;
}

const maxShown = 10;
const maxBytes = 12_000;

export function wordsSection(run: RunState): string {
  const all = agentsWords(run);
  const shown = all.slice(0, maxShown);
  return paragraphs(
    ...shown.map(({ label, text }) =>
      paragraphs(`${label}:`, quotationWithCode(text, Math.floor(maxBytes / shown.length))),
    ),
    all.length > shown.length && `${all.length - shown.length} more are on the run's page.`,
  );
}
