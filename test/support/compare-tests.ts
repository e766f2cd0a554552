import { defaultTests } from "../../src/config/defaults.ts";
import { type Comparison, testMatcher } from "../../src/gates/test-integrity/comparison.ts";
import { compareTests } from "../../src/gates/test-integrity/tests/compare-tests.ts";
import { readTestFiles } from "../../src/gates/test-integrity/tests/test-files.ts";
import type { Files } from "./gates.ts";
import type { Lists } from "./test-integrity.ts";

/** Compares the tests of two sets of files in memory, with or without one gate's reports. */
export async function compareFiles(files: Files, changed: Files, lists?: Lists) {
  const tree = (all: Files) => ({
    read: async (path: string) => (typeof all[path] === "string" ? Buffer.from(all[path]) : null),
  });
  const comparison = {
    before: tree(files),
    after: tree({ ...files, ...changed }),
    changes: Object.keys(changed).map((path) => ({ path })),
    isTest: testMatcher([...defaultTests]),
  } as Comparison;
  const [before = null, after = null] = lists ?? [];
  const reports = [{ gate: "test", passed: !after?.some(({ status }) => status === "failed"), before, after }];
  const { weakenings, ...found } = compareTests(reports, await readTestFiles(comparison, []), () => true);
  return { ...found, weakened: weakenings.map(({ what }) => what) };
}
