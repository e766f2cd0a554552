import * as z from "zod";
import type { PlannerMessage } from "../../orchestrator/core/model/outcomes.ts";
import type { Plan, PlannedTask, Signal } from "../../orchestrator/core/model/plan.ts";
import { Effort } from "../../orchestrator/core/model/values.ts";
import type { Problem } from "../../util/errors.ts";
import { quoted, suggestion } from "../../util/quoting.ts";
import { fileLimits } from "../reader/limits.ts";
import { reject } from "../reader/read.ts";
import { blank, field, matching, modelName, planPath, prose, text } from "./fields.ts";

/** A plan that may use the names in `context`. It has no key for a command or an origin. */
export function planSchema(context: PlanContext): z.ZodType<Plan> {
  return z
    .object({ ...planKeys(), tasks: taskList(context, 1).describe("The tasks, at least one.") })
    .meta({ shorthand: "tasks" })
    .transform(toPlan);
}

export type PlannerAnswer = { plan: Plan } | { message: PlannerMessage };

export function plannerAnswerSchema(context: PlanContext): z.ZodType<PlannerAnswer> {
  return z
    .object({
      ...planKeys(),
      tasks: taskList(context, 0).optional().describe("The tasks. Leave it out with a `question` or an `answer`."),
      question: prose.optional().describe("In place of tasks: what only a person can tell you."),
      answer: prose.optional().describe("In place of tasks: the reply to a request that needs no change."),
    })
    .meta({ shorthand: "tasks" })
    .transform(({ tasks = [], question = "", answer = "", ...rest }, issues): PlannerAnswer => {
      const given = [tasks.length > 0, question.trim(), answer.trim()].filter(Boolean).length;
      if (given !== 1) {
        const cause = `It has ${given === 0 ? "none" : "more than one"} of \`tasks\`, \`question\` and \`answer\`.`;
        return reject(issues, { cause, remedy: "Give exactly one of them." });
      }
      if (tasks.length > 0) return { plan: toPlan({ ...rest, tasks }) };
      return { message: { kind: question.trim() ? "question" : "answer", text: question.trim() || answer.trim() } };
    });
}

type PlanKeys = { [Key in keyof Required<Omit<Plan, "tasks">>]: z.ZodOptional<z.ZodType<NonNullable<Plan[Key]>>> };

function planKeys(): PlanKeys {
  return {
    title: title.optional().describe("The pull request's title."),
    notes: prose.optional().describe("For the maintainer. It is shown with the plan and in the pull request."),
    shared: prose.optional().describe("Names and formats that the tasks must agree on. Every task is given it."),
    criteria: z
      .array(text.meta({ form: "prose" }))
      .max(fileLimits.criteria)
      .optional()
      .describe("What must be true for the request to be done."),
  };
}

function taskList(context: PlanContext, atLeast: number): z.ZodType<PlannedTask[]> {
  const agent = knownName("agent", context.agents, (name) => context.findAgent(name));
  const task = z.object({
    id: id.describe("Letters, digits, `-` and `_`. Unique in the pull request, whatever the letter case."),
    title: title.optional().describe("One line, for the commit and the check. Default: the id."),
    description: prose.optional().describe("What the agent is to do."),
    files: z.array(planPath).min(1).describe("The paths, folders or globs that the task owns."),
    needs: z.array(text).optional().describe("Tasks that must land before it starts."),
    role: knownName("role", context.roles).optional().describe("A built-in role, or one of the repository's."),
    agent: agent.optional().describe("The agent that does it."),
    model: modelName.optional().describe("That agent's model."),
    effort: Effort.optional().describe("How hard the model thinks."),
    changesTests: z
      .boolean()
      .optional()
      .describe("It is meant to remove or skip tests, or to change what a gate runs."),
    race: z.array(agent).transform(checkRace).optional().describe("Agents that all try; the first to pass lands."),
    signals: z.array(signal(context.gates)).optional().describe("What must hold when it is done."),
    finishes: text
      .transform((name, issues) => findIgnoringCase(name, context.takenIds) ?? reject(issues, notEarlier(name)))
      .optional()
      .describe("An earlier task of the pull request that was left unfinished, and whose rest this one does."),
  });
  return (
    z
      .array(task)
      .min(atLeast)
      .max(fileLimits.tasks)
      // It runs despite other errors, so that the planner's one repair call gets them all.
      .superRefine((written, issues) => checkGraph(written, context.takenIds, issues), {
        when: ({ value }) => Array.isArray(value) && value.length <= fileLimits.tasks,
      })
      .transform((tasks) => {
        const ids = tasks.map(({ id }) => id);
        return tasks.map(
          ({ id, title, files, needs = [], race, signals, ...rest }): PlannedTask => ({
            id,
            title: title || id,
            files: [...new Set(files)],
            needs: [...new Set(needs.map((need) => findIgnoringCase(need, ids) ?? need))],
            ...rest,
            ...(race?.length && { race }),
            ...(signals?.length && { signals: signals.flat() }),
          }),
        );
      })
  );
}

/** A tool with a strict schema has to give every key, so a blank one is as good as none. */
function toPlan({ title, notes, shared, criteria, tasks }: Plan): Plan {
  return {
    ...(title && { title }),
    ...(notes?.trim() && { notes }),
    ...(shared?.trim() && { shared }),
    ...(criteria?.length && { criteria }),
    tasks,
  };
}

export interface PlanContext {
  gates: string[];
  roles: string[];
  /** Ids that the pull request's earlier tasks have. */
  takenIds: string[];
  /** An agent's registered name; null for an unknown one. */
  findAgent(name: string): string | null;
  /** The names to offer in place of an unknown one. */
  agents: string[];
}

const id = matching(
  new RegExp(`^[\\w-]{1,${fileLimits.idLength}}$`),
  "a usable id",
  `Use up to ${fileLimits.idLength} letters (a to z), digits, \`-\` and \`_\`.`,
);

const title = field((written) => {
  const line = written.replace(/[\s\p{Cc}]+/gu, " ").trim();
  if ([...line].length <= fileLimits.titleLength) return line;
  return {
    cause: `The title is longer than ${fileLimits.titleLength} characters.`,
    remedy: "Move the detail to `description`.",
  };
}).meta({ form: "prose" });

function knownName(
  kind: string,
  names: string[],
  find: (name: string) => string | null = (name) => findIgnoringCase(name, names),
): z.ZodType<string, string> {
  return field(
    (name) => find(name.trim()) ?? { cause: `There is no ${kind} ${quoted(name)}.`, remedy: suggestion(name, names) },
  );
}

function findIgnoringCase(name: string, names: string[]): string | null {
  return names.find((each) => each.toLowerCase() === name.toLowerCase()) ?? null;
}

function notEarlier(name: string): Problem {
  return {
    cause: `The pull request has no earlier task ${quoted(name)}.`,
    remedy: "Name one that it has, or remove the key.",
  };
}

function checkRace(agents: string[], context: z.RefinementCtx): string[] {
  const repeated = agents.find((agent, index) => agents.indexOf(agent) < index);
  if (repeated === undefined) return agents;
  return reject(context, { cause: `${quoted(repeated)} is in the race twice.`, remedy: "Name each agent once." });
}

function signal(gates: string[]): z.ZodType<Signal[]> {
  return z
    .object({
      exists: planPath.optional().describe("This file or folder exists."),
      contains: z
        .object({
          path: planPath.describe("The file."),
          text: field((written) => written || blank).describe("The text, exactly."),
        })
        .optional()
        .describe("A file holds some text."),
      gate: knownName("gate", gates).optional().describe("This gate passes."),
    })
    .transform(({ exists, contains, gate }, context) => {
      const signals = [exists && { exists }, contains && { contains }, gate && { gate }].flatMap((each) => each || []);
      if (signals.length > 0) return signals;
      return reject(context, {
        cause: "The signal checks nothing.",
        remedy: "Give it `exists`, `contains` or `gate`.",
      });
    });
}

/** Checks ids, needs and cycles. Values that already failed validation are missing or of another type. */
function checkGraph(written: readonly RawTask[], takenIds: string[], context: z.RefinementCtx): void {
  const tasks = written.map((task) => ({
    id: typeof task?.id === "string" ? task.id : "",
    needs: Array.isArray(task?.needs) ? task.needs : [],
  }));
  const ids = tasks.map(({ id }) => id).filter(Boolean);
  const taken = new Set(takenIds.map((id) => id.toLowerCase()));
  const indexes = new Map<string, number>();
  for (const [index, { id }] of tasks.entries()) {
    const key = id.toLowerCase();
    if (id === "") continue;
    if (indexes.has(key) || taken.has(key)) {
      const owner = taken.has(key) ? "An earlier task of this pull request" : "Another task";
      reject(context, { cause: `${owner} has the id ${quoted(id)}.`, remedy: "Choose another." }, [index, "id"]);
    }
    if (!indexes.has(key)) indexes.set(key, index);
  }

  let unknown = 0;
  const edges = tasks.map(({ needs }, index) =>
    needs.flatMap((need, position) => {
      if (typeof need !== "string") return [];
      const target = indexes.get(need.toLowerCase());
      if (target !== undefined) return [target];
      if (++unknown > maxUnknownNeeds) return [];
      const remedy = taken.has(need.toLowerCase())
        ? "It belongs to an earlier run, so remove it."
        : suggestion(need, ids);
      reject(context, { cause: `The plan has no task ${quoted(need)}.`, remedy }, [index, "needs", position]);
      return [];
    }),
  );

  const cycle = findCycle(edges);
  if (cycle) {
    const cause = `The needs form a cycle: ${quoted(cycle.map((index) => tasks[index]?.id).join(" → "), 1000)}.`;
    reject(context, { cause, remedy: "Remove one of these needs, or join the tasks." }, [cycle[0] ?? 0, "needs"]);
  }
}

/** Each costs a search for the nearest id, and no more would be shown. */
const maxUnknownNeeds = 100;

type RawTask = { id?: unknown; needs?: unknown } | undefined;

/** The first cycle, with its first task again at the end. */
function findCycle(edges: number[][]): number[] | null {
  const cleared = new Set<number>();
  const trail: number[] = [];
  const leadsToCycle = (task: number): boolean => {
    if (cleared.has(task)) return false;
    const seen = trail.includes(task);
    trail.push(task);
    if (seen || edges[task]?.some(leadsToCycle)) return true;
    trail.pop();
    cleared.add(task);
    return false;
  };
  return [...edges.keys()].some(leadsToCycle) ? trail.slice(trail.indexOf(trail.at(-1) ?? 0)) : null;
}
