import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { Plan } from "../orchestrator/core/model/plan.ts";
import { plansIn } from "./plans-in-answer.ts";
import { decode } from "./reader/decode.ts";
import { InvalidFile } from "./reader/faults.ts";
import { refuseOversize } from "./reader/limits.ts";
import { parseFile } from "./reader/read.ts";
import { type PlanContext, planSchema } from "./schemas/plan.ts";

export type { PlanContext };

/** A `--plan` file or a `divisi-plan` block. `file` names it in errors. */
export function readPlan(source: { file: string; content: string | Uint8Array; context: PlanContext }): Plan {
  return parseFile(source.file, source.content, planSchema(source.context));
}

/** The plan in a model's answer, or the problems to hand back to it. */
export function readPlannerAnswer(text: string, context: PlanContext): { plan: Plan } | { problems: string[] } {
  const file = "The plan";
  try {
    refuseOversize(file, Buffer.byteLength(text));
    const parts = plansIn(decode(text).text);
    const [plan, ...others] = parts.slice(0, 2).map((content) => readPlan({ file, content, context }));
    if (!plan) return { problems: ["The answer holds no plan. Give YAML or JSON with a `tasks` list."] };
    if (parts.length <= 2 && others.every((other) => isDeepStrictEqual(other, plan))) return { plan };
    return { problems: ["The answer holds more than one plan. Give only the one to carry out."] };
  } catch (error) {
    if (error instanceof InvalidFile) return { problems: error.problems };
    throw error;
  }
}

/** YAML that `readPlan` reads back as the same plan, less any origins. */
export function planToYaml(plan: Plan): string {
  const tasks = plan.tasks.map(({ id, title, description, files, needs, origin: _origin, ...rest }) => ({
    id,
    title,
    description,
    files,
    needs: needs.length > 0 ? needs : undefined,
    ...rest,
  }));
  return stringify({ tasks }, { lineWidth: 0, aliasDuplicateObjects: false });
}
