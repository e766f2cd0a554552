import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { Plan } from "../orchestrator/core/model/plan.ts";
import { decode } from "./reader/decode.ts";
import { InvalidFile } from "./reader/errors.ts";
import { checkFileSize } from "./reader/limits.ts";
import { parseFile } from "./reader/read.ts";
import type { PlanContext } from "./schemas/plan.ts";
import { planSchema } from "./schemas/plan.ts";

export type { PlanContext };

/** A `--plan` file or a `divisi-plan` block. `file` names it in errors. */
export function readPlan(source: { file: string; content: string | Uint8Array; context: PlanContext }): Plan {
  return parseFile(source.file, source.content, planSchema(source.context));
}

/** The plan in a model's answer, or the problems to hand back to it. */
export function readPlannerAnswer(text: string, context: PlanContext): { plan: Plan } | { problems: string[] } {
  const file = "The plan";
  try {
    checkFileSize(file, Buffer.byteLength(text));
    const blocks = findPlanBlocks(decode(text));
    const [plan, ...others] = blocks.slice(0, 2).map((content) => readPlan({ file, content, context }));
    if (!plan) return { problems: ["The answer holds no plan. Give YAML or JSON with a `tasks` list."] };
    if (blocks.length <= 2 && others.every((other) => isDeepStrictEqual(other, plan))) return { plan };
    return { problems: ["The answer holds more than one plan. Give only the one to carry out."] };
  } catch (error) {
    if (error instanceof InvalidFile) return { problems: error.problems };
    throw error;
  }
}

/** YAML that `readPlan` reads back as the same plan, without any origins. */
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

/**
 * The blocks of a model's answer that look like plans; only the fenced ones if there are any. It reads from the top and
 * skips each whole block, so a fence or a plan inside a description is never mistaken for one. A Markdown parser would
 * not do: the plan need not be fenced, and bare YAML is Markdown too.
 */
function findPlanBlocks(answer: string): string[] {
  const lines = answer.split("\n");
  const fenced: string[] = [];
  const bare: string[] = [];
  for (let start = 0; start < lines.length; ) {
    const fence = fenceAt(lines, start);
    const block = fence ?? jsonAt(lines, start) ?? yamlAt(lines, start);
    if (block && looksLikePlan(block.text)) (fence ? fenced : bare).push(block.text);
    start = block?.next ?? start + 1;
  }
  return [...new Set(fenced.length > 0 ? fenced : bare)];
}

interface Block {
  text: string;
  /** The line after it. */
  next: number;
}

function looksLikePlan(text: string): boolean {
  const hasKey = (key: string): boolean => new RegExp(`(^|[\\s{,])["']?${key}["']? ?:`, "i").test(text);
  if (!hasKey("tasks")) return hasKey("id") && hasKey("files");
  return hasKey("id") || hasKey("files") || hasKey("title") || /tasks"?: ?\[/i.test(text);
}

const fenceLine = /^(\s*)(`{3,}|~{3,}(?!~))([^`]*)$/;

function fenceAt(lines: string[], start: number): Block | null {
  const [, indent = "", marks] = fenceLine.exec(lines[start] ?? "") ?? [];
  if (!marks) return null;
  // Fences inside a description are indented further.
  const end = findFrom(lines, start + 1, (line) => {
    const [, innerIndent = "", innerMarks = "", info = ""] = fenceLine.exec(line) ?? [];
    return innerMarks.startsWith(marks) && info.trim() === "" && innerIndent.length <= indent.length + 2;
  });
  return { text: lines.slice(start + 1, end).join("\n"), next: end + 1 };
}

function jsonAt(lines: string[], start: number): Block | null {
  const first = lines[start] ?? "";
  const opensLine = /^\s*(\{\s*("|$)|\[\s*(\{|$))/.test(first);
  const column = opensLine ? first.search(/\S/) : first.search(/\{ ?(["']?tasks["']? ?:|$)/i);
  if (column < 0) return null;
  let depth = 0;
  let end = start;
  for (; end < lines.length && !fenceLine.test(lines[end] ?? ""); end++) {
    const line = end === start ? first.slice(column) : (lines[end] ?? "");
    for (const { 0: token, index } of line.matchAll(/"(?:[^"\\]|\\.)*"?|[[\]{}]/g)) {
      if (token.startsWith('"')) continue;
      depth += "[{".includes(token) ? 1 : -1;
      if (depth > 0) continue;
      const before = end === start ? [] : [first.slice(column), ...lines.slice(start + 1, end)];
      return { text: [...before, line.slice(0, index + 1)].join("\n"), next: end + 1 };
    }
  }
  return { text: [first.slice(column), ...lines.slice(start + 1, end)].join("\n"), next: end };
}

/** A key in lower case counts as YAML, and `Note:` as prose. */
const keyLine = /^["']?[a-z_.$][\w-]*["']?:(\s|$)/;

function yamlAt(lines: string[], start: number): Block | null {
  const first = lines[start] ?? "";
  const opens = /^\s*(["']?tasks["']?|- id):(\s|$)/i.test(first) || (start === 0 && keyLine.test(first));
  if (!opens) return null;
  const indent = first.search(/\S/);
  const end = findFrom(lines, start + 1, (line, index) => {
    const rest = line.trimStart();
    if (rest === "" || line.length - rest.length > indent || /^[#\]}]/.test(rest) || keyLine.test(rest)) return false;
    // After a gap, a bullet with no key is prose.
    const isItem = /^-(\s|$)/.test(rest) && (lines[index - 1]?.trim() !== "" || /^-\s*($|[{&*]|\S+:(\s|$))/.test(rest));
    return !isItem;
  });
  return { text: `${lines.slice(start, end).join("\n")}\n`, next: end };
}

/** The index of the first such line, or the number of lines. */
function findFrom(lines: string[], start: number, test: (line: string, index: number) => boolean): number {
  let index = start;
  while (index < lines.length && !test(lines[index] ?? "", index)) index++;
  return index;
}
