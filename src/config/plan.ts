import { stringify } from "yaml";
import type { Plan } from "../orchestrator/core/model/plan.ts";
import type { AnswerFormat } from "./answer.ts";
import { type Block, fenceAt, jsonAt, yamlAt } from "./reader/blocks.ts";
import { parseFile } from "./reader/read.ts";
import type { PlanContext, PlannerAnswer } from "./schemas/plan.ts";
import { plannerAnswerSchema, planSchema } from "./schemas/plan.ts";

export type { PlanContext, PlannerAnswer };

/** A `--plan` file or a `divisi-plan` block. `file` names it in errors. */
export function readPlan(source: { file: string; content: string | Uint8Array; context: PlanContext }): Plan {
  return parseFile(source.file, source.content, planSchema(source.context));
}

export function plannerFormat(context: PlanContext): AnswerFormat<PlannerAnswer> {
  const schema = plannerAnswerSchema(context);
  const unlisted = ["agent", "model", "race", ...(context.takenIds.length === 0 ? ["finishes"] : [])];
  return { noun: "plan", block: "divisi-plan", schema, unlisted, find: findPlanBlocks };
}

/** YAML that `readPlan` reads back as the same plan, without any origins. */
export function planToYaml({ title, notes, shared, criteria, tasks }: Plan): string {
  const written = tasks.map(
    ({
      id,
      title,
      description,
      files,
      needs,
      origin: _origin,
      replies: _replies,
      repairsReview: _repairsReview,
      ...rest
    }) => ({
      id,
      title,
      description,
      files,
      needs: needs.length > 0 ? needs : undefined,
      ...rest,
    }),
  );
  return stringify({ title, notes, shared, criteria, tasks: written }, { lineWidth: 0, aliasDuplicateObjects: false });
}

/**
 * The blocks of a model's answer that look like plans; only the fenced ones if there are any. Failing those, the ones
 * that ask or answer. It reads from the top and skips each whole block, so a fence or a plan inside a description is
 * never mistaken for one.
 */
function findPlanBlocks(lines: string[]): Block[] {
  const fenced: Block[] = [];
  const bare: Block[] = [];
  for (let start = 0; start < lines.length; ) {
    const fence = fenceAt(lines, start);
    const block = fence ?? jsonAt(lines, start) ?? yamlAt(lines, start);
    if (block) (fence ? fenced : bare).push(block);
    start = block?.next ?? start + 1;
  }
  const found = [looksLikePlan, looksLikeMessage].flatMap((test) => [fenced.filter(test), bare.filter(test)]);
  return found.find((blocks) => blocks.length > 0) ?? [];
}

function looksLikePlan(block: Block): boolean {
  if (!hasKey(block, "tasks")) return hasKey(block, "id") && hasKey(block, "files");
  return hasKey(block, "id") || hasKey(block, "files") || hasKey(block, "title") || /tasks"?: ?\[/i.test(block.text);
}

function looksLikeMessage(block: Block): boolean {
  return hasKey(block, "question") || hasKey(block, "answer");
}

function hasKey({ text }: Block, key: string): boolean {
  return new RegExp(`(^|[\\s{,])["']?${key}["']? ?:`, "i").test(text);
}
