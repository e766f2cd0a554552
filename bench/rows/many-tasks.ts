import { localRun, repository } from "../support/local-run.ts";
import { type Figure, medians, range, ratio } from "../support/measure.ts";
import { task } from "../support/product.ts";

export async function manyTasks(): Promise<Figure[]> {
  const ms = await medians(5, { few: () => msPerTask(5), many: () => msPerTask(50) });
  return [ratio("Time per task, 50 against 5", ms.many, ms.few, 1.5)];
}

/** From the request to the seal. Start-up is left out, since sharing it among more tasks would flatter the ratio. */
async function msPerTask(count: number): Promise<number> {
  const tasks = range(count).map((number) => task(`t${number}`));
  const times = (await localRun({ root: await repository("true"), tasks })).events.map(({ at }) => Date.parse(at));
  return (Math.max(...times) - Math.min(...times)) / count;
}
