import type { RunRow, Tables } from "../../store/store.ts";

export async function rowOf(tables: Tables, run: string): Promise<RunRow> {
  const row = await tables.runs.get(run);
  if (!row) throw new Error(`The store has no run ${run}.`);
  return row;
}
