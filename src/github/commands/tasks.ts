// Queries on a pull request's tasks that `retry` and `drop` share.

import { UserError } from "../../util/errors.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import type { Lineage, PullTask } from "../lineage.ts";
import { orchestrate } from "../messages/phrases.ts";

export function requireTask({ tasks }: Lineage, id: string): PullTask {
  const task = tasks.find((each) => each.id.toLowerCase() === id.toLowerCase());
  if (task) return task;
  if (tasks.length === 0) {
    throw new UserError({
      cause: "Divisi has no tasks here.",
      remedy: `${orchestrate("<instructions>")} gives it some.`,
    });
  }
  const known = tasks.map((each) => each.id);
  throw new UserError({ cause: `There is no task ${quoted(id)}.`, remedy: suggestion(id, known) });
}

export function dependsOn(task: PullTask, other: PullTask): boolean {
  return task.planned.task.outline.needs.includes(other.id);
}

/** The transitive closure of `first` under `follows`, within `among` and in its order. */
export function closure(
  first: PullTask[],
  among: PullTask[],
  follows: (candidate: PullTask, taken: PullTask) => boolean,
): PullTask[] {
  const taken = new Set(first);
  for (const task of taken) for (const candidate of among) if (follows(candidate, task)) taken.add(candidate);
  return among.filter((task) => taken.has(task));
}
