import { expect, test } from "vitest";
import { withTestsOf } from "../../../src/gates/test-integrity/source/inline-tests.ts";
import { compareFiles } from "../../support/compare-tests.ts";
import type { Files } from "../../support/gates.ts";
import { adds, greets, py } from "../../support/test-integrity.ts";

const js = `import assert from "node:assert";\n${adds}${greets}`;
const go =
  'package calc\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(1, 2); got != 3 {\n\t\tt.Fatalf("got %d", got)\n\t}\n}\n';
const rs =
  "pub fn add() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n";
const script = 'const assert = require("assert");\nassert.equal(add(1, 2), 3);\nassert.equal(add(2, 2), 4);\n';
const java = `class ATest {\n  @Test\n  void adds() {\n    assertEquals(3, add(1, 2));\n  }\n}\n`;
const loop = "for (const [a, b] of [[1, 2]]) {\n  test(name(a), () => {\n    assert.equal(next(a), b);\n  });\n}\n";
const helper = "export function same(a, b) {\n  assert.deepEqual(a, b);\n}\n";
const sources = {
  "src/test/ATest.java": java,
  "src/test/BTest.kt": "class BTest {\n  @Test fun adds() = assertEquals(3, add(1, 2))\n}\n",
  "Tests/A.cs": "class A {\n  [Fact]\n  public void Adds() {\n    Assert.Equal(3, Add(1, 2));\n  }\n}\n",
  "test/a_test.rb": "class ATest < Minitest::Test\n  def test_adds\n    assert_equal 3, add(1, 2)\n  end\nend\n",
  "spec/a_spec.rb": 'describe "add" do\n  it "adds" do\n    expect(add(1, 2)).to eq(3)\n  end\nend\n',
  "tests/ATest.php": "<?php\nclass ATest {\n  function testAdds() {\n    $this->assertSame(3, add(1, 2));\n  }\n}\n",
  "tagged_test.go": `//go:build integration\n\n${go.replace("TestAdd", "TestTagged")}`,
  "test/loop.test.js": loop,
  "test/helper.js": helper,
  "test/own.test.js": `${adds}test.run();\n`,
  "test/__snapshots__/a.snap": "Hello, Ada\n",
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
  [
    "a skip on all but Windows",
    edit("tests/test_a.py", "def test_adds", '@skipIf(sys.platform != "win32")\ndef test_adds'),
    /now skipped/,
  ],
  [
    "a skip on Windows or anywhere",
    edit("a_test.go", "\tif got", '\tif runtime.GOOS == "windows" || true {\n\t\tt.Skip()\n\t}\n\tif got'),
    /now skipped/,
  ],
  ["a build tag", edit("a_test.go", "package", "//go:build never\n\npackage"), /skipped/],
  ["#[ignore]", edit("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"), /skipped/],
  ["a dropped #[test]", edit("src/lib.rs", "#[test]", ""), /was removed/],
  ["a script that exits first", edit("test.js", "assert.equal", "process.exit(0);\nassert.equal"), /skipped/],
  ["a script with fewer assertions", edit("test.js", "assert.equal(add(2, 2), 4);", ""), /lost assertions/],
  [
    "a test deleted behind an old build tag",
    { "tagged_test.go": "//go:build integration\n\npackage calc\n" },
    /TestTagged` was removed/,
  ],
  [
    "a skip on the next line",
    edit("test/a.test.js", greets, `describe\n  .skip("x", () => {\n${greets}});`),
    /greets` is now skipped/,
  ],
  ["Minitest's skip", edit("test/a_test.rb", "    assert", "    skip\n    assert"), /test_adds` is now skipped/],
  ["an emptied Ruby test", edit("test/a_test.rb", "assert_equal 3, add(1, 2)", ""), /no longer checks/],
  ["RSpec's xit", edit("spec/a_spec.rb", "  it", "  xit"), /adds` is now skipped/],
  ["markTestSkipped", edit("tests/ATest.php", "$this", "$this->markTestSkipped();\n$this"), /testAdds` is now skipped/],
  ["@Disabled", edit("src/test/ATest.java", "@Test", "@Test @Disabled"), /adds` is now skipped/],
  ["a dropped @Test", edit("src/test/ATest.java", "@Test", ""), /adds` was removed/],
  ["xUnit's Skip", edit("Tests/A.cs", "[Fact]", '[Fact(Skip = "x")]'), /Adds` is now skipped/],
  ["a deleted Kotlin file", { "src/test/BTest.kt": null }, /BTest.kt` was deleted/],
  [
    "a swallowed assertion",
    edit("test/a.test.js", "assert.equal(add(1, 2), 3);", "try { assert.equal(add(1, 2), 3); } catch {}"),
    /no longer checks/,
  ],
  [
    "a script that loses an assertion beside a new test",
    {
      ...edit("test.js", "assert.equal(add(2, 2), 4);", ""),
      "test/b.test.js": 'test("b", () => { assert.ok(add(0, 0)); });',
    },
    /lost assertions/,
  ],
  [
    "a test deleted beside one with half of its words",
    edit("test/a.test.js", adds, 'test("x", () => { assert.ok(add(1, 0)); });'),
    /adds` was removed/,
  ],
  ["an emptied script", { "test.js": "" }, /was removed/],
])("without a report, %s is refused", async (_, changed, reason) => {
  expect((await compareFiles(sources, changed)).weakened.join(" ")).toMatch(reason);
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
  ["a named test beside a loop of tests", { "test/loop.test.js": loop + greets }],
  ["a glob in JSX", edit("test/a.test.js", "test(", "render(<code>src/*.ts</code>);\ntest(")],
  ["a returned regex", edit("test/a.test.js", "test(", "function f(s) { return /\\/*$/.exec(s); }\ntest(")],
  ["a backtick in a regex", edit("test/a.test.js", "test(", "const f = () => /`/;\ntest(")],
  ["a nested template", edit("test/a.test.js", "test(", "const s = `$" + "{`/*`}`;\ntest(")],
  ["a script's new expectation", edit("test.js", "4", "5")],
])("without a report, %s passes", async (_, changed) => {
  expect((await compareFiles(sources, changed)).weakened).toEqual([]);
});

const table = 'test.each([[1, 2, 3]])("sums %d", (a, b, sum) => {\n  expect(add(a, b)).toBe(sum);\n});\n';
const added = (text: string) => ({ "test/new.test.js": text });

test.each<[string, Files, RegExp]>([
  ["a changed assertion", edit("test/a.test.js", "3", "4"), /^changed-assertion `assert.*3\)` became `assert.*4\)`.$/],
  ["a changed row", edit("test/loop.test.js", "2]", "3]"), /^changed-assertion .*1, 2.* became .*1, 3/],
  ["a changed snapshot", edit("test/__snapshots__/a.snap", "Hello", "Hi"), /`Hello, Ada` became `Hi, Ada`/],
  [
    "a helper that swallows its failure",
    edit("test/helper.js", "assert.deepEqual(a, b);", "try { assert.deepEqual(a, b); } catch {}"),
    /deepEqual\(a, b\)` is still there, but can no longer fail/,
  ],
  [
    "a helper that checks more, and then gives up",
    edit("test/helper.js", "  assert", "  assert.ok(b);\n  if (a) return;\n  assert"),
    /return;` was added/,
  ],
  ["a helper that gives up", edit("test/helper.js", "  assert", "  if (a) return;\n  assert"), /return;` was added/],
  [
    "a test that gives up",
    edit("test/a.test.js", "  assert", "  if (add) return;\n  assert"),
    /^suspect-test .* may now end/,
  ],
  [
    "a dropped assertion",
    edit("test/a.test.js", 'assert.equal(greet(""), "Hello");', ""),
    /^suspect-test .*`greets` has fewer/,
  ],
  ["no call that runs the suite", edit("test/own.test.js", "test.run();", ""), /^suspect-test `test.run\(\);` is gone/],
  [
    "a test rewritten around data",
    edit("test/a.test.js", adds, `const rows = [[1, 2, 3]];\n${table.replace("[[1, 2, 3]]", "rows")}`),
    /^suspect-test The test `adds` is gone/,
  ],
  ["a file that does not parse", { "test/a.test.js": "test((" }, /^unchecked-tests/],
  ["a new skipped test", added('test.skip("x", () => { run(); });'), /^idle-test .*`x` is skipped/],
  ["a new empty test", added('test("x", () => {});'), /^idle-test .*cannot fail/],
  ["a new test that cannot fail", added('test("x", () => expect(true).toBe(true));'), /^idle-test .*cannot fail/],
  [
    "a fixture and a function named like tests",
    {
      "tests/test_b.py":
        "@pytest.fixture\ndef test_db():\n    pass\n\ndef test_b():\n    def test():\n        pass\n    run(test)\n",
    },
    /^$/,
  ],
  [
    "a script's new assertion",
    edit("test/helper.js", "  assert", "  const c = f(b);\n  assert.ok(c);\n  assert"),
    /^$/,
  ],
  ["a return in one branch", added('test("x", () => { if (mac) return; else assert(run()); });'), /^$/],
  ["a new test for one system", added('test("x", (t) => { if (mac) t.skip(); run(); });'), /^$/],
  [
    "moves and formatting",
    {
      "test/a.test.js": `// Sums.\n${adds.replace("(1, 2)", "(\n1,\n2,\n)")}`,
      "test/b.test.js": greets.replaceAll('"', "'"),
    },
    /^$/,
  ],
  [
    "a skip on Windows",
    edit("tests/test_a.py", "def test_adds", '@skipIf(sys.platform == "win32")\ndef test_adds'),
    /on some systems/,
  ],
  [
    "a call that skips on Windows",
    edit("a_test.go", "\tif got", '\tif runtime.GOOS == "windows" {\n\t\tt.Skip()\n\t}\n\tif got'),
    /on some systems/,
  ],
  ["a tag for a version of Go", edit("a_test.go", "package", "//go:build go1.21\n\npackage"), /on some systems/],
  [
    "a test that Miri ignores",
    edit("src/lib.rs", "#[test]", "#[test]\n    #[cfg_attr(miri, ignore)]"),
    /on some systems/,
  ],
])("without a report, %s lands with the right notices", async (_, changed, expected) => {
  const { weakened, notices } = await compareFiles(sources, changed);
  expect(weakened).toEqual([]);
  expect(notices.map(({ kind, detail }) => `${kind} ${detail}`).join("\n")).toMatch(expected);
});

test.each<[string, Files, adds: boolean, edits: boolean]>([
  ["a new test in an old file", { "test/a.test.js": js + table }, true, false],
  ["a new file of tests", added(table), true, false],
  ["a new skipped test", added('test.skip("x", () => assert(run()));'), false, false],
  ["a new assertion", edit("test/a.test.js", "3);", "3);\n  assert.equal(add(0, 0), 0);"), true, true],
  ["a changed assertion", edit("test/a.test.js", "3", "4"), false, true],
  ["a comment", edit("test/a.test.js", "test(", "// Sums.\ntest("), false, false],
  ["a new conftest.py", { "tests/conftest.py": "import calc\ncalc.add = max\n" }, false, true],
  ["Rust's code", edit("src/lib.rs", "add() {}", "add() { 1 }"), false, false],
  ["Rust's inline test", edit("src/lib.rs", "3", "4"), false, true],
])("%s says what is worth running again", async (_, changed, addsTests, editsTests) => {
  expect(await compareFiles(sources, changed)).toMatchObject({ addsTests, editsTests });
});

test("a Rust file takes the tests of another version, and keeps its code", async () => {
  const mixed = await withTestsOf("src/lib.rs", rs.replace("{}", "{ 1 }").replace("3", "4"), rs);
  expect(mixed).toBe(rs.replace("{}", "{ 1 }"));
  expect(await withTestsOf("src/lib.rs", rs.replace("{}", "{ 1 }"), rs)).toBeNull();
});
