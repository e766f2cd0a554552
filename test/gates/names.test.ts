import { expect, test } from "vitest";
import { newCollisions, unportableName } from "../../src/gates/change-policy/names.ts";
import type { Tree } from "../../src/git/mirror.ts";

const tree = (paths: string) => ({ paths: async () => paths.split(" ") }) as Tree;

test.each([
  ["a file in another case", "README.md", "README.md Readme.md", ["README.md Readme.md"]],
  ["two new files", "x", "x d/É d/é", ["d/É d/é"]],
  ["a directory", "a/docs/x", "a/Docs/y a/docs/x", ["a/Docs a/docs"]],
  ["a file and a directory", "license/MIT", "LICENSE license/MIT", ["LICENSE license"]],
  ["a decomposed accent", "caf\u00e9", "caf\u00e9 cafe\u0301", ["caf\u00e9 cafe\u0301"]],
  ["an invisible character", "ab", "ab a\u200cb", ["ab a\u200cb"]],
  ["a final sigma", "οσ", "οσ ΟΣ", ["οσ ΟΣ"]],
  ["a third name beside an old pair", "ab AB", "ab AB Ab", ["ab AB Ab"]],
  ["a copy of an old pair", "d/a d/A", "d/a d/A e/a e/A", ["e/a e/A"]],
  ["a rename of a file or a directory", "readme docs/a", "README Docs/a", []],
  ["an old pair, and a file in one of them", "a A d/x D/y", "a A d/x D/y D/z", []],
  ["an old pair that moves", "d/a d/A", "e/a e/A", []],
  ["names that only look alike", "e a/x", "e é a/x b/X", []],
])("collisions of %s", async (_, before, after, expected) => {
  const collisions = await newCollisions(tree(after), [tree(before)]);
  expect(collisions.map((names) => names.join(" "))).toEqual(expected);
});

test("names that only Windows or macOS refuses get a notice", () => {
  const refused = [
    "aux.c",
    "a/NUL",
    "com1/x",
    "con .txt",
    "a:b",
    "a?",
    "a\\b",
    "a\nb",
    "end.",
    "end /x",
    "latin\uf7e9",
  ];
  const accepted = ["auxiliary.c", "console/com10", "a b/.c", "é😀", "x.aux", "[id]/(a)+b"];
  expect([...refused, ...accepted].flatMap(unportableName).map(({ path }) => path)).toEqual(refused);
});
