import { expect, test, vi } from "vitest";
import { encodeTests, type TestResult } from "../../../src/gates/reports/test-results.ts";
import type { GateContext } from "../../../src/gates/run/gate.ts";
import { checkTestIntegrity } from "../../../src/gates/test-integrity/check.ts";
import * as thread from "../../../src/gates/thread.ts";
import type { Gated } from "../../../src/orchestrator/core/work.ts";
import { compareFiles } from "../../support/compare-tests.ts";
import { type Files, policyWith, scratchMirror } from "../../support/gates.ts";
import { adds, greets, type Lists } from "../../support/test-integrity.ts";

/** `!a` fails and `~a` is skipped. A name that ends in `.js` stands for a whole file. */
const results = (text: string): TestResult[] =>
  text.split(" ").map((entry) => ({
    name: entry.replace(/^[!~]/, ""),
    status: entry[0] === "!" ? "failed" : entry[0] === "~" ? "skipped" : "passed",
    whole: entry.endsWith(".js") || undefined,
  }));

test.each<[string, string, string | null, string[], RegExp]>([
  ["an old failure blames nobody", "a !b", "a !b", [], /^$/],
  ["a new failure is broken", "a !b", "!a b", ["a"], /^$/],
  ["one of two with a name fails", "a a !b", "a !a !b", ["a"], /^$/],
  ["a file that does not load breaks its tests", "a !b", "!a.js", ["a"], /^$/],
  ["a file that loads again loses nothing", "a !b.js", "a b", [], /^$/],
  ["one of two with a name goes", "a a", "a", [], /`a` was removed/],
  ["a failing test may not be dropped", "a !b", "a", [], /`b` was removed/],
  ["a failing test may not be skipped", "a !b", "a ~b", [], /`b` is now skipped/],
  ["a skipped test may go", "a ~b", "a", [], /^$/],
  ["a parameter may change", "test_a[1] test_a[2]", "test_a[1] test_a[3]", [], /^$/],
  ["a parameter may not go", "test_a[1] test_a[2]", "test_a[1] test_b", [], /test_a\[2\]` was removed/],
  ["the report may not vanish", "a", null, [], /no longer gives a report/],
])("by report, %s", async (_, before, after, broken, weakened) => {
  const lists: Lists = [results(before), after === null ? null : results(after)];
  const found = await compareFiles({}, {}, lists);
  expect(found.broken.map(({ test }) => test)).toEqual(broken);
  expect(found.weakened.join(" ")).toMatch(weakened);
});

const js = (text: string) => ({ "test/a.test.js": text });
const py = (text: string) => ({ "tests/test_a.py": text });
const go = (text: string) => ({ "a_test.go": `package a\n${text}` });
const java = (mark: string, name: string) => ({
  "src/test/ATest.java": `class ATest {\n${mark}\nvoid ${name}() { assertEquals(3, add(1, 2)); }\n}`,
});
const pyAdds = "def test_adds():\n    assert add(1, 2) == 3\n";
const pyTable = (rows: string) =>
  `@pytest.mark.parametrize("a,b,c", [${rows}])\ndef test_sums(a, b, c):\n    assert add(a, b) == c\n`;
const goCheck = "if Add(1, 2) != 3 {\nt.Fail()\n}\n";
const goPlain = `func TestAdd(t *testing.T) {\n${goCheck}}\n`;
const goSubtest = `func TestAdd(t *testing.T) {\nt.Run("small", func(t *testing.T) {\n${goCheck}})\n}\n`;
const loop = "for (const n of all) test(name(n), () => assert.ok(fits(n)));\n";

test.each<[string, Files, Files, string, string, RegExp]>([
  ["a renamed test", js(adds), js(adds.replace("adds", "sums")), "adds", "sums", /^$/],
  [
    "a test swapped for a trivial one",
    js(adds),
    js('test("x", () => assert.ok(add));'),
    "adds",
    "x",
    /^refused .*removed/,
  ],
  [
    "the last of many namesakes renamed",
    js(adds.repeat(30) + greets.replace("greets", "adds")),
    js(adds.repeat(30) + greets),
    `${"adds ".repeat(30)}adds`,
    `${"adds ".repeat(30)}greets`,
    /^$/,
  ],
  ["an emptied test", js(adds), js('test("adds", () => {});'), "adds", "adds", /^refused .*no longer checks/],
  ["a mark that skips nothing here", js(adds), js(adds.replace("test", "test.skipIf(mac)")), "adds", "adds", /^$/],
  [
    "two tests merged",
    js(adds + greets),
    js((adds + greets).replace('});\ntest("greets", () => {', "")),
    "adds greets",
    "adds",
    /^$/,
  ],
  ["a named test beside a loop", js(loop), js(loop + adds), "n1 n2", "n1 n2 adds", /^$/],
  ["a loop's new names", js(loop), js(loop.replace("name", "label")), "n1 n2", "m1 m2", /^$/],
  ["a loop swapped for a named test", js(loop), js(adds), "n1", "adds", /^refused .*removed/],
  ["a test made a table", py(pyAdds), py(pyTable("(1, 2, 3)")), "test_adds", "test_sums[1-2-3]", /^$/],
  ["a table made a test", py(pyTable("(1, 2, 3)")), py(pyAdds), "test_sums[1-2-3]", "test_adds", /^suspect-test/],
  [
    "a dropped row",
    py(pyTable("(1, 2, 3), (4, 5, 9)")),
    py(pyTable("(1, 2, 3)")),
    "test_sums[1] test_sums[4]",
    "test_sums[1]",
    /^refused .*\[4\]` was removed/,
  ],
  ["a new subtest", go(goPlain), go(goSubtest), "TestAdd", "TestAdd TestAdd/small", /^$/],
  ["a subtest made inline", go(goSubtest), go(goPlain), "TestAdd TestAdd/small", "TestAdd", /^suspect-test/],
  ["a display name", java("@Test", "testAdds"), java('@Test @DisplayName("Sums")', "adds"), "testAdds", "Sums", /^$/],
  [
    "a new test that was skipped",
    js(adds),
    js(adds + greets),
    "adds",
    "adds ~greets",
    /^idle-test .*`greets` was skipped.$/,
  ],
  ["a new test that never ran", js(adds), js(adds + greets), "adds", "adds", /^idle-test .*`greets`.*never ran/],
  [
    "a new test behind a build tag",
    go(goPlain),
    { "b_test.go": "//go:build rare\n\npackage a\n\nfunc TestRare(t *testing.T) {\n\tcheck(t)\n}\n" },
    "TestAdd",
    "TestAdd",
    /^idle-test .*`TestRare`.*never ran/,
  ],
  ["a new test with a computed name", js(adds), js(adds + loop), "adds", "adds n1", /^$/],
])("with reports and source, %s is judged rightly", async (_, files, changed, before, after, expected) => {
  const { weakened, notices } = await compareFiles(files, changed, [results(before), results(after)]);
  const shown = notices.filter(({ kind }) => kind !== "changed-assertion");
  const lines = [...weakened.map((what) => `refused ${what}`), ...shown.map(({ kind, detail }) => `${kind} ${detail}`)];
  expect(lines.join("\n")).toMatch(expected);
});

/** The whole check, in its worker thread, on a gate that loses all but one of its tests. */
async function loseTests(count: number, changesTests: boolean) {
  const { mirror, commit } = await scratchMirror();
  const base = await commit({ "a.js": "" });
  const many = results(Array.from({ length: count }, (_, index) => `t${index}`).join(" "));
  const gated = (list: string) =>
    ({ commit: base.commit, round: { verdicts: [{ gate: "test", result: "passed", tests: { list } }] } }) as Gated;
  const context = {
    source: { mirror },
    policy: policyWith({}),
    signal: new AbortController().signal,
    getBlob: async (list: string) => Buffer.from(encodeTests(list === "all" ? many : many.slice(0, 1))),
  } as unknown as GateContext;
  const task = { title: "Fix the bug", files: ["**"] };
  return checkTestIntegrity(context, { parent: gated("all"), candidate: gated("one"), task, changesTests });
}

test("a long list is truncated, and says so", async () => {
  const { weakened } = await loseTests(20_000, false);
  expect([weakened.length, weakened.at(-1)]).toEqual([21, "And 19979 more."]);
});

test("with changesTests, what would have been refused is shown instead", async () => {
  expect(await loseTests(2, true)).toMatchObject({
    weakened: [],
    notices: [{ kind: "changed-tests", detail: expect.stringContaining("`t1` was removed") }],
  });
});

test("a comparison that misses its deadline refuses the change", async () => {
  const spy = vi.spyOn(thread, "inThread").mockRejectedValue(new thread.DeadlineError("It took longer than 2m."));
  const { weakened } = await loseTests(1, false).finally(() => spy.mockRestore());
  expect(weakened).toEqual([expect.stringMatching(/could not be compared.*longer than 2m.*Change fewer tests/)]);
});
