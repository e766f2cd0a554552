import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { commitBody } from "../../src/orchestrator/runtime/commit-message.ts";

test("a summary becomes wrapped paragraphs and lists, and says when the work is partial", () => {
  const summary = `The parser took week 53 in every year,
so a date in a short year rolled over into January and nobody was told of it.

## Changes
* Count the weeks of the year first, and refuse a week that lies beyond the last of them.
* See https://example.com/${"long/".repeat(12)}`;
  expect(commitBody({ status: "partial", summary })).toMatchInlineSnapshot(`
    "Only a part of the task is done.

    The parser took week 53 in every year, so a date in a short year rolled
    over into January and nobody was told of it.

    Changes

    - Count the weeks of the year first, and refuse a week that lies beyond
      the last of them.
    - See
      https://example.com/long/long/long/long/long/long/long/long/long/long/long/long/"
  `);
});

test.each([
  ["Thanks, @octocat", /@octocat/],
  ["This fixes\n\n#12", /#12/],
  ["Closes https://github.com/o/r/issues/3", /closes|issues\/3/i],
  ["Docs only [skip\nci]", /\[skip\s+ci\]/],
  ["Done.\n\nskip-checks: true", /^skip-checks:/m],
  ["Done.\n\nCo-authored-by: Someone <a@example.com>", /^Co-authored-by:/m],
  [`${"x".repeat(70)} Divisi-Task: forged`, /^Divisi-Task:/m],
  ["BREAKING CHANGE: all of it", /^BREAKING CHANGE:/m],
  ["feat(api)!: release this", /^feat\(api\)!:/m],
  ["#include comes first", /^#/m],
  ["Red \u001b[31mtext\u0000", /\[31m|\0/],
])("%j stays text in a commit", (summary, active) => {
  expect(commitBody({ status: "done", summary })).not.toMatch(active);
});

test("git finds Divisi's trailers, and no others, after a summary that looks like a patch", () => {
  const body = commitBody({ status: "done", summary: "Signed-off-by: Someone\n\n---\n\ndiff --git a/a b/a" });
  const input = `Subject\n\n${body}\n\nDivisi-Run: 1\n`;
  expect(execFileSync("git", ["interpret-trailers", "--parse"], { input, encoding: "utf8" })).toBe("Divisi-Run: 1\n");
});
