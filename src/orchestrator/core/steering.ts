// Queries on the instructions that maintainers gave while work was in progress.

import type { Instruction } from "./model/request.ts";
import type { RunState, Steering } from "./model/state.ts";
import { plannerMessage } from "./results.ts";
import { currentReview, reviewCriteria } from "./review.ts";
import { rulesFor } from "./versions.ts";

/** Those that were given to this run itself, and not inherited. */
export function ownInstructions({ steering, spec }: RunState): Steering[] {
  return steering.slice(spec.instructions?.length ?? 0);
}

export function hasRoomForInstruction(run: RunState): boolean {
  return ownInstructions(run).length < rulesFor(run).maxInstructions;
}

/** What the reviewer judges: the criteria, then each instruction that no earlier run has dealt with. */
export function criteriaToJudge(run: RunState): string[] {
  return [...reviewCriteria(run), ...run.steering.filter(({ isDone }) => !isDone).map(asCriterion)];
}

function asCriterion({ by, text }: Instruction): string {
  return `This instruction by ${by} is followed: ${text}`;
}

export function wasGivenToPlanner({ plannerCalls }: RunState, { earlierPlannerCalls }: Steering): boolean {
  return plannerCalls.length > earlierPlannerCalls;
}

/**
 * A review of the tip decides. Where none has judged it, an instruction that the planner planned with or answered is like
 * those that start a run: the tasks account for it. That a task's agent was given it shows nothing, nor does a plan that
 * nobody approved.
 */
export function isDealtWith(run: RunState, instruction: Steering): boolean {
  if (instruction.isDone) return true;
  const judged = currentReview(run)?.criteria.find(({ text }) => text === asCriterion(instruction));
  if (judged) return judged.met;
  const isPlanned = run.plan !== null && run.approval.status !== "waiting";
  return wasGivenToPlanner(run, instruction) && (isPlanned || plannerMessage(run)?.kind === "answer");
}

/** The instructions that keep this run from succeeding. */
export function openOwnInstructions(run: RunState): Steering[] {
  return ownInstructions(run).filter((instruction) => !isDealtWith(run, instruction));
}
