// Where the instructions that steered a pull request's runs stand.

import type { Instruction } from "../orchestrator/core/model/request.ts";
import { isDealtWith } from "../orchestrator/core/steering.ts";
import type { PublishedRun } from "./lineage.ts";

/** Each instruction once, oldest first, as the last of these runs to have it left it. */
export function foldInstructions(runs: (Pick<PublishedRun, "state"> & Partial<PublishedRun>)[]): Instruction[] {
  const found = new Map<string, Instruction>();
  for (const { state, publication } of runs) {
    const given = state.steering.map((each) => ({ ...each, isDone: isDealtWith(state, each) }));
    for (const { id, by, text, isDone } of [...given, ...(publication?.lateInstructions ?? [])]) {
      found.set(id, { id, by, text, isDone: isDone || found.get(id)?.isDone });
    }
  }
  return [...found.values()];
}

/** The instructions that keep the pull request from being complete. */
export function openInstructions(runs: PublishedRun[]): Instruction[] {
  return foldInstructions(runs).filter(({ isDone }) => !isDone);
}
