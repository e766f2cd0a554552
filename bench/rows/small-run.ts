import { join } from "node:path";
import { packageRoot } from "../../src/util/package.ts";
import { localRun, repository } from "../support/local-run.ts";
import { type Figure, medians, range, ratio } from "../support/measure.ts";
import { execute, task } from "../support/product.ts";
import { scratch } from "../support/scratch.ts";

const tasks = range(8).map((number) => task(`t${number}`));

/** 8 independent instant tasks, 4 at once, with one instant gate. */
export async function smallRun(): Promise<Figure[]> {
  const plain = await medians(11, { floor, run: () => run("none") });
  const sandboxed = await medians(5, { floor, run: () => run("bubblewrap") });
  return [
    ratio("8 instant tasks, against bare git", plain.run, plain.floor, 6),
    ratio("The same in the sandbox", sandboxed.run, sandboxed.floor),
  ];
}

async function run(sandbox: "none" | "bubblewrap"): Promise<number> {
  return (await localRun({ root: await repository("true"), tasks, server: { sandbox } })).ms;
}

async function floor(): Promise<number> {
  const args = [join(packageRoot, "bench/support/floor.sh"), await repository("true"), String(tasks.length), "4"];
  return Number((await execute("bash", args, { cwd: scratch() })).stdout);
}
