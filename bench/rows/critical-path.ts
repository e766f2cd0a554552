import { localRun, repository } from "../support/local-run.ts";
import { type Figure, medians, range, ratio } from "../support/measure.ts";
import { task } from "../support/product.ts";

const [layers, agentSeconds, gateSeconds] = [3, 5, 1];

/** 3 layers of 4 tasks, each of which needs the whole layer before. */
export async function criticalPath(): Promise<Figure[]> {
  const layerIds = (layer: number): string[] => (layer < 0 ? [] : range(4).map((number) => `t${layer}-${number}`));
  const tasks = range(layers).flatMap((layer) => layerIds(layer).map((id) => task(id, layerIds(layer - 1))));
  const run = async (): Promise<number> =>
    (await localRun({ root: await repository(`sleep ${gateSeconds}`), tasks, agentPrelude: `sleep ${agentSeconds}` }))
      .ms;
  const pathMs = layers * (agentSeconds + gateSeconds) * 1000;
  return [ratio("3 layers of 4 tasks, against the critical path", (await medians(3, { run })).run, pathMs, 1.1)];
}
