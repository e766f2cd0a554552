import type * as z from "zod";
import { quoted, suggestion } from "../../util/quoting.ts";
import { reject } from "../reader/read.ts";

/** Checks ids, needs and cycles. Parts that were refused already are missing or of another type. */
export function checkGraph(written: readonly Written[], takenIds: string[], context: z.RefinementCtx): void {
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
      if (++unknown > mostUnknown) return [];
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
const mostUnknown = 100;

type Written = { id?: unknown; needs?: unknown } | undefined;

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
