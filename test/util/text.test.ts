import { expect, test } from "vitest";
import { clip, fenced, formatDuration, listed, tail } from "../../src/util/text.ts";

test("cut text stays within its bytes, keeps whole characters and says that it was cut", () => {
  expect(clip("ééééé", 6, "~")).toBe("éé~");
  expect(tail("ééééé", 6, "~")).toBe("~éé");
  expect(clip("short", 5)).toBe("short");
});

test("text cannot end its code block", () => {
  expect(fenced("```\nout")).toBe("````\n```\nout\n````");
});

test("lists and durations read as prose", () => {
  expect([listed(["a"]), listed(["a", "b"]), listed(["a", "b", "c"], 1)]).toEqual([
    "`a`",
    "`a` and `b`",
    "`a` and 2 more",
  ]);
  expect([1500, 90_000, 3_600_000].map(formatDuration)).toEqual(["1.5 s", "2 min", "1 h"]);
});
