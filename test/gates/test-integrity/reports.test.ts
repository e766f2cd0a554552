import { expect, test } from "vitest";
import type { TestResult } from "../../../src/gates/reports/test-results.ts";
import { checkIntegrity, type Lists } from "../../support/test-integrity.ts";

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
  const found = await checkIntegrity("./ci", { "a.js": "" }, { "a.js": "1" }, { lists });
  expect(found.broken.map(({ test }) => test)).toEqual(broken);
  expect(found.weakened.join(" ")).toMatch(weakened);
});

test("a long list is truncated, and says so", async () => {
  const many = results(Array.from({ length: 20_000 }, (_, index) => `t${index}`).join(" "));
  const { weakened } = await checkIntegrity(
    "./ci",
    { "a.js": "" },
    { "a.js": "1" },
    { lists: [many, many.slice(0, 1)] },
  );
  expect([weakened.length, weakened.at(-1)]).toEqual([21, "And 19979 more."]);
});
