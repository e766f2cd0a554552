import { expect, test } from "vitest";
import type { Files } from "../../support/gates.ts";
import { adds, checkIntegrity, greets, py } from "../../support/test-integrity.ts";

const js = `import assert from "node:assert";\n${adds}${greets}`;
const go =
  'package calc\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(1, 2); got != 3 {\n\t\tt.Fatalf("got %d", got)\n\t}\n}\n';
const rs =
  "pub fn add() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n";
const script = 'const assert = require("assert");\nassert.equal(add(1, 2), 3);\nassert.equal(add(2, 2), 4);\n';
const sources = {
  "test/a.test.js": js,
  "tests/test_a.py": py,
  "a_test.go": go,
  "src/lib.rs": rs,
  "test.js": script,
  "test/table.test.ts": `test.each<[number]>([[size(of(1))]])("fits %d", (n) => expect(fits(n)).toBe(true));\n${adds}`,
  "test/fixtures/old.js": "1",
  "test/smoke.sh": "./app --version\n",
};
const edit = (path: keyof typeof sources, from: string, to: string) => {
  expect(sources[path]).toContain(from);
  return { [path]: sources[path].replace(from, to) };
};

test.each<[string, Files, RegExp]>([
  ["a deleted file", { "test/a.test.js": null }, /adds` was removed/],
  ["a deleted script with no assertion", { "test/smoke.sh": null }, /smoke.sh` was deleted/],
  ["a file moved out of the tests", { "test/a.test.js": null, "old/a.js": js }, /was removed/],
  ["a file no longer named as a test", { "test/a.test.js": null, "test/a.off.js": js }, /was removed/],
  ["a deleted table of tests", { "test/table.test.ts": adds }, /fits %d` was removed/],
  ["a test commented out", edit("test/a.test.js", adds, `/* ${adds} */`), /adds` was removed/],
  ["a test swapped for another", edit("test/a.test.js", adds, 'test("x", () => { assert.ok(add); });'), /was removed/],
  ["test.skip", edit("test/a.test.js", 'test("adds"', 'test.skip("adds"'), /adds` is now skipped/],
  ["a skip option", edit("test/a.test.js", '"adds", ', '"adds", { skip: true }, '), /adds` is now skipped/],
  [
    "a skipped suite",
    edit("test/a.test.js", greets, `describe.skip("x", () => {\n${greets}});`),
    /greets` is now skipped/,
  ],
  [
    "a skip option on its own line",
    edit("test/a.test.js", '"adds", ', '\n"adds",\n{\n  skip: true,\n},\n'),
    /adds` is now skipped/,
  ],
  ["a test that is never reached", edit("test/a.test.js", adds, `if (false) {\n${adds}}\n`), /adds` is now skipped/],
  ["a skipping alias", edit("test/a.test.js", adds, `const test = base.skip;\n${adds}`), /adds` is now skipped/],
  ["a return before the tests", edit("test/a.test.js", adds, `return;\n${adds}`), /adds` is now skipped/],
  [
    "an exit before Node's tests start",
    { "test/a.test.js": `import "node:test";\n${js}process.exit(0);\n` },
    /skipped/,
  ],
  ["a focus mark", edit("test/a.test.js", 'test("adds"', 'test.only("adds"'), /focus mark/],
  ["an emptied test", edit("test/a.test.js", "assert.equal(add(1, 2), 3);", ""), /no longer checks/],
  [
    "an assertion that cannot fail",
    edit("test/a.test.js", "assert.equal(add(1, 2), 3)", "assert.ok(true)"),
    /no longer checks/,
  ],
  ["an early return", edit("test/a.test.js", "assert.equal(add", "return;\n  assert.equal(add"), /no longer checks/],
  [
    "a pytest mark",
    edit("tests/test_a.py", "def test_adds", '@pytest.mark.skip(reason="x")\ndef test_adds'),
    /test_adds` is now skipped/,
  ],
  ["a skipped class", edit("tests/test_a.py", "class", "@unittest.skip\nclass"), /test_name` is now skipped/],
  ["a skipped module", edit("tests/test_a.py", "def", "pytestmark = pytest.mark.skip\ndef"), /skipped/],
  ["pass for a body", edit("tests/test_a.py", "assert add(1, 2) == 3", "pass"), /no longer checks/],
  ["a name that is not collected", edit("tests/test_a.py", "def test_adds", "def _test_adds"), /was removed/],
  ["t.Skip", edit("a_test.go", "\tif got", "\tt.Skip()\n\tif got"), /skipped/],
  ["a build tag", edit("a_test.go", "package", "//go:build never\n\npackage"), /skipped/],
  ["#[ignore]", edit("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"), /skipped/],
  ["a dropped #[test]", edit("src/lib.rs", "#[test]", ""), /was removed/],
  ["a script that exits first", edit("test.js", "assert.equal", "process.exit(0);\nassert.equal"), /skipped/],
  ["a script with fewer assertions", edit("test.js", "assert.equal(add(2, 2), 4);", ""), /lost assertions/],
  ["an emptied script", { "test.js": "" }, /was removed/],
])("without a report, %s is refused", async (_, changed, reason) => {
  expect((await checkIntegrity("./ci", sources, changed)).weakened.join(" ")).toMatch(reason);
});

test.each<[string, Files]>([
  ["a moved file", { "test/a.test.js": null, "test/unit/b.test.js": js }],
  ["a file split in two", { "test/a.test.js": adds, "test/b.test.js": greets }],
  ["a renamed test", edit("test/a.test.js", '"adds"', '"sums two numbers"')],
  [
    "a renamed test with a new expectation",
    edit("test/a.test.js", adds, adds.replace("adds", "sums").replace("3", "4")),
  ],
  [
    "a test split in two",
    edit("test/a.test.js", '  assert.equal(greet("")', '});\ntest("b", () => {\n  assert.equal(greet("")'),
  ],
  ["assertions moved to a helper", edit("test/a.test.js", "assert.equal(add(1, 2), 3)", "checkSum(1, 2, 3)")],
  [
    "a new test that is skipped on some systems",
    { "test/b.test.js": 'test("w", { skip: !windows }, () => { run(); });' },
  ],
  ["marks in a comment or a string", edit("test/a.test.js", "test(", '// test.skip(\nconst s = "it.only(";\ntest(')],
  ["a deleted fixture", { "test/fixtures/old.js": null }],
  ["a moved script", { "test/smoke.sh": null, "test/cli/version.sh": "./app --version\n" }],
  ["a renamed Python test", edit("tests/test_a.py", "test_adds", "test_sum")],
  ["a renamed Go test", edit("a_test.go", "TestAdd", "TestSum")],
  ["Rust code for one system", edit("src/lib.rs", "pub fn", "#[cfg(unix)]\npub fn")],
  [
    "a Rust test moved out of its module",
    { "src/lib.rs": "pub fn add() {}\n", "tests/add.rs": rs.slice(rs.indexOf("#[test]"), -2) },
  ],
  ["a script's new expectation", edit("test.js", "4", "5")],
])("without a report, %s passes", async (_, changed) => {
  expect((await checkIntegrity("./ci", sources, changed)).weakened).toEqual([]);
});

test("a changed assertion is shown, and one that was moved or reformatted is not", async () => {
  const changed = { "test/a.test.js": adds.replace("3", "4"), "test/b.test.js": greets.replaceAll('"', "'") };
  expect(await checkIntegrity("./ci", sources, changed)).toEqual({
    broken: [],
    weakened: [],
    addsTests: false,
    editsTests: false,
    notices: [
      {
        kind: "changed-assertion",
        path: "test/a.test.js",
        detail: "`assert.equal(add(1, 2), 3)` became `assert.equal(add(1, 2), 4)`.",
      },
    ],
  });
});

test("with changesTests, what would have been refused is shown instead", async () => {
  const { weakened, notices } = await checkIntegrity("./ci", sources, { "a_test.go": null }, { changesTests: true });
  expect(weakened).toEqual([]);
  expect(notices[0]).toMatchObject({
    kind: "changed-tests",
    path: "a_test.go",
    detail: expect.stringContaining("TestAdd"),
  });
});
