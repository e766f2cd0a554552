import { encodeTests, type TestResult } from "../../src/gates/reports/test-results.ts";
import { inspectChange } from "../../src/gates/test-integrity/inspect.ts";
import { type Files, gate, policyWith, scratchMirror } from "./gates.ts";

export type Lists = [before: TestResult[], after: TestResult[] | null];

/** Inspects a change to a repository whose one gate is `run`, with or without reports. Nothing is run. */
export async function checkIntegrity(
  run: string,
  files: Files,
  changed: Files,
  { lists, title = "Fix the bug" }: { lists?: Lists; title?: string } = {},
) {
  const { mirror, commit } = await scratchMirror();
  const base = await commit(files);
  const [before = null, after = null] = (lists ?? []).map((list) => list && Buffer.from(encodeTests(list)));
  const { weakenings, ...found } = await inspectChange({
    gitDir: mirror.path,
    from: base.commit,
    to: (await commit(changed, base)).commit,
    tests: policyWith({}).tests,
    gates: [gate("test", run)],
    task: { title, files: ["**"] },
    reports: [{ gate: "test", passed: !lists?.[1]?.some(({ status }) => status === "failed"), before, after }],
  });
  return { ...found, weakened: weakenings.map(({ what }) => what) };
}

// Test files for the changes to start from.
export const adds = 'test("adds", () => {\n  assert.equal(add(1, 2), 3);\n});\n';
export const greets =
  'test("greets", () => {\n  assert.equal(greet("Ada"), "Hello, Ada");\n  assert.equal(greet(""), "Hello");\n});\n';
export const py =
  'def test_adds():\n    assert add(1, 2) == 3\n\n\nclass TestGreet:\n    def test_name(self):\n        assert greet("Ada") == "Hello, Ada"\n';
