import { expect, test } from "vitest";
import { parseRepositorySettings } from "../../../src/config/repository.ts";
import { testMatcher } from "../../../src/gates/test-integrity/comparison.ts";
import { checkIntegrity } from "../../support/test-integrity.ts";

const paths = [
  "test_a.py",
  "test/a.js",
  "test/.b.js",
  "test/data/c.ts",
  "[id]/d.js",
  "e.spec.ts",
  "e.spec.ts-shots/f.png",
];
const inTest = ["test/a.js", "test/.b.js", "test/data/c.ts"];

test.each([
  ["test", inTest],
  ["./test", inTest],
  ["/test/", inTest],
  ["**/test*/**", inTest],
  ["test/*", ["test/a.js", "test/.b.js"]],
  ["**/*.spec.*", ["e.spec.ts"]],
  ["**.ts", ["test/data/c.ts", "e.spec.ts"]],
  ["test/**/{a,c}.{js,ts}", ["test/a.js", "test/data/c.ts"]],
  ["test/!(a).js", ["test/.b.js"]],
  ["@(test|e)*.+(py|ts)", ["test_a.py", "e.spec.ts"]],
  ["[id]", ["[id]/d.js"]],
])("`tests: %s` matches %j", (entry, expected) => {
  const { tests = [] } = parseRepositorySettings("divisi.yml", JSON.stringify({ tests: [entry] }));
  expect(paths.filter(testMatcher(tests))).toEqual(expected);
});

test.each([
  ["test/a.js", "./test/*.js", 0],
  ["./test/a.js", "test/", 0],
  ["test/.a.js", "test/*.js", 1],
])("replacing %s with %s in a gate's list gives %i refusals", async (before, after, refusals) => {
  const script = (list: string) => ({ "package.json": JSON.stringify({ scripts: { test: `node --test ${list}` } }) });
  const files = { "test/a.js": "", "test/.a.js": "" };
  const { weakened } = await checkIntegrity("npm test", { ...files, ...script(before) }, script(after));
  expect(weakened).toHaveLength(refusals);
});
