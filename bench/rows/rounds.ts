import { readFileSync } from "node:fs";
import { join } from "node:path";
import { localRun, repository } from "../support/local-run.ts";
import { exactly, type Figure, range } from "../support/measure.ts";
import { task } from "../support/product.ts";
import { scratch } from "../support/scratch.ts";

/** The gate and the agent keep the count themselves. No task adds a test, so there is no fails-before check. */
export async function rounds(): Promise<Figure[]> {
  const tally = join(scratch(), "tally");
  const tasks = range(12).map((number) => task(`t${number}`));
  const root = await repository(`echo gate >>'${tally}'`);
  await localRun({ root, tasks, goal: "Write the files", agentPrelude: `echo "$DIVISI_PHASE" >>'${tally}'` });
  const calls = readFileSync(tally, "utf8").split("\n");
  const count = (kind: string): number => calls.filter((call) => call === kind).length;
  return [
    exactly(`Rounds of gates for ${tasks.length} passing tasks`, count("gate"), tasks.length + 1),
    exactly("Planning calls", count("plan"), 1),
  ];
}
