import { expect, test } from "vitest";
import { compareCommits } from "../../../src/gates/test-integrity/comparison.ts";
import { specialCases } from "../../../src/gates/test-integrity/special-cases.ts";
import { type Files, policyWith, scratchMirror } from "../../support/gates.ts";

const rustTests = '#[cfg(test)]\nmod tests {\n    fn a() { assert!(d("kitten", "sitting") == 3); }\n}\n';
const files = {
  "date.js": 'if (text === "1970-W01") return 0;\n',
  "lib.rs": rustTests,
  "test/date.test.js": 'week("2021-W53"); week("1970-W01"); round(-2.5); parse("a", "strict");\n',
};

async function notices(changed: Files) {
  const { mirror, commit } = await scratchMirror();
  const base = await commit(files);
  const commits = { gitDir: mirror.path, from: base.commit, to: (await commit(changed, base)).commit };
  const found = await specialCases(await compareCommits({ ...commits, tests: policyWith({}).tests }));
  return found.map(({ path, detail }) => `${path}: ${detail}`);
}

const compares = "compares with a value that a test uses.";

test.each([
  ["a.js", "if (text === '2021-W53') throw new Error();", compares],
  ["a.py", "if value == -2.5:", compares],
  ["A.java", 'if ("2021-W53".equals(text)) return 1;', compares],
  ["lib.rs", 'if a == "kitten" && b == "sitting" { return 3; }', compares],
  ["lib.rs", 'if a.starts_with("kit") && b.ends_with("ting") { return 3; }', compares],
  ["a.go", "if testing.Testing() {", "asks whether a test is running."],
])("in %s, `%s` needs attention", async (path, line, what) => {
  const text = `  ${line}\n${path === "lib.rs" ? rustTests : ""}`;
  expect(await notices({ [path]: text })).toEqual([`${path}: \`${line}\` ${what}`]);
});

test.each<[string, Files]>([
  ["a new option's name", { "a.js": 'if (mode === "strict") check();\n' }],
  ["a value that no test has", { "a.js": 'if (text === "2020-W53") return;\n' }],
  ["a comparison that moved", { "date.js": null, "week.js": 'return text === "1970-W01";\n' }],
  ["a comment", { "a.js": '// text === "2021-W53" is the last\n' }],
  ["a comparison in a test", { "test/b.test.js": 'if (text === "2021-W53") fail();\n' }],
])("%s is no special case", async (_, changed) => {
  expect(await notices(changed)).toEqual([]);
});
