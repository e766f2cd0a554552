import { projectAt } from "../../../src/gates/detect/detector.ts";
import { detectors } from "../../../src/gates/detect/ecosystems/index.ts";
import { gate, gatedRepository } from "../../support/gates.ts";
import { pathWith } from "./toolchains.ts";

interface Options {
  /** What the gate runs, as a workflow's step would, and the detector that is asked for its report. */
  step?: [detector: string, script: string];
  path?: string;
  online?: boolean;
}

/** One sandboxed round on these files, with the detected set-up. `outcomes` has a line for each test. */
export async function testOutcomes(files: Record<string, string>, { step, path = pathWith(), online }: Options = {}) {
  const repository = await gatedRepository(files, {}, { sandbox: "bubblewrap", path, online });
  if (step) {
    const project = projectAt({ read: async (name) => Buffer.from(files[name]) }, Object.keys(files), "");
    const report = await detectors.find(({ name }) => name === step[0])?.report?.(step[1], project);
    repository.policy.gates = [gate("test", step[1], { detected: true, report })];
  }
  const verdict = (await repository.round()).verdict("test");
  const outcomes = verdict.list?.map(({ name, status, flaky }) => `${flaky ? "flaky" : status} ${name}`).sort();
  return { ...verdict, outcomes };
}
