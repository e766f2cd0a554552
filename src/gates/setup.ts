import type { Tree } from "../git/mirror.ts";
import type { Setup } from "../orchestrator/core/model/gate.ts";

/** A detected set-up follows a tree's manifests: a change may add a dependency, or a step that rules out reuse. */
export async function setupFor(tree: Tree, setup: Setup): Promise<Setup> {
  if (!setup.detected) return setup;
  const { redetectSetup } = await import("./detect/detect.ts");
  return redetectSetup(tree, setup);
}
