import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import type { Place } from "./place.ts";

/** Something that a person can ask of Divisi on GitHub. */
export interface Command {
  /**
   * `at-once` acts whatever else is going on. `in-turn` starts a run, so it needs the issue or pull request to itself.
   * `replacing` does too, but takes the place of a run that only awaits approval.
   */
  timing: "at-once" | "in-turn" | "replacing";
  /** Whether the run in progress already does what is asked, so that it need not wait for a turn. */
  isDoneBy?(run: RunState, order: Order): boolean;
  /** It may be called again after a crash. A `UserError` becomes the answer. */
  act(order: Order): Promise<Reply>;
}

/** A command that is typed. */
export interface TypedCommand extends Command {
  /** The word after `/orchestrate`. Empty for the command that has none. */
  name: string;
  takes: "nothing" | "[TASK]" | "TASK" | "[instructions]";
  /** Whether it takes `--agent`, `--model` and `--budget`. */
  hasOptions: boolean;
  summary: string;
  /** Words that people may try for it. They earn a suggestion, and start nothing. */
  synonyms?: string[];
  /** Its name is also a plain verb, so that with more words on its line the whole is an instruction. */
  mayStartSentence?: boolean;
}

/** What followed a command's name. */
export interface Words {
  task: string | null;
  instructions: string;
  options: { agent?: string; model?: string; budgetUsd?: number };
}

export const noWords: Words = { task: null, instructions: "", options: {} };

/** A command from someone who may give it. */
export interface Order extends Visit, Words {
  trigger: Trigger;
  place: Place;
  command: Command;
}

/** Markdown to answer with, `done` when the reaction says enough, or `waits` when it must have its turn later. */
export type Reply = { answer: string } | "done" | "waits";
