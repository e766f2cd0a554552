import { countByStatus, encodeTests, type TestResult } from "../../src/gates/reports/test-results.ts";
import { checkTestIntegrity } from "../../src/gates/test-integrity/check.ts";
import type { Round } from "../../src/orchestrator/core/model/gate.ts";
import { sha256 } from "../../src/util/digest.ts";
import { type Files, gate, policyWith, scratchMirror } from "./gates.ts";

export type Lists = [before: TestResult[], after: TestResult[] | null];

/** Checks a change to a repository whose one gate is `run`, with or without reports. */
export async function checkIntegrity(
  run: string,
  files: Files,
  changed: Files,
  { lists, changesTests = false }: { lists?: Lists; changesTests?: boolean } = {},
) {
  const { mirror, commit } = await scratchMirror();
  const before = await commit(files);
  const after = await commit(changed, before);
  const blobs = new Map(lists?.map((list) => [sha256(encodeTests(list ?? [])), Buffer.from(encodeTests(list ?? []))]));
  const side = (revision: typeof before, list?: TestResult[] | null) => {
    const tests = list ? { ...countByStatus(list), list: sha256(encodeTests(list)) } : null;
    const verdicts = [{ gate: "test", result: tests?.failed ? "failed" : "passed", tests }];
    return { commit: revision.commit, round: { verdicts } as Round };
  };
  const policy = policyWith({ gates: [gate("test", run)] });
  const getBlob = async (digest: string) => blobs.get(digest) ?? null;
  return checkTestIntegrity({
    mirror,
    policy,
    parent: side(before, lists?.[0]),
    candidate: side(after, lists?.[1]),
    changesTests,
    getBlob,
  });
}

// Test files for the changes to start from.
export const adds = 'test("adds", () => {\n  assert.equal(add(1, 2), 3);\n});\n';
export const greets =
  'test("greets", () => {\n  assert.equal(greet("Ada"), "Hello, Ada");\n  assert.equal(greet(""), "Hello");\n});\n';
export const py =
  'def test_adds():\n    assert add(1, 2) == 3\n\n\nclass TestGreet:\n    def test_name(self):\n        assert greet("Ada") == "Hello, Ada"\n';
