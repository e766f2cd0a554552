// Each of `fix`'s finders adds its evidence to the request, and gives a repair if there is work to do.
import type { PlannedTask } from "../../../orchestrator/core/model/plan.ts";
import { type Lineage, missingTasks } from "../../lineage.ts";

export type Repair = Omit<PlannedTask, "needs">;

export const anywhere = "**";

/** A repair takes the place of an earlier one that did not land, which would otherwise stay missing for good. */
export function freeId(stem: string, lineage: Lineage): string {
  const failedRepairs = missingTasks(lineage).filter(({ history }) =>
    history.some(({ run }) => ["fix", "auto-fix"].includes(run.terms.command)),
  );
  const taken = lineage.tasks.filter((task) => !failedRepairs.includes(task)).map(({ id }) => id.toLowerCase());
  let id = stem;
  for (let count = 2; taken.includes(id); count += 1) id = `${stem}-${count}`;
  return id;
}
