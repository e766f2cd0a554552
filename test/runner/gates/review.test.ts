import { expect, test } from "vitest";
import { sha256 } from "../../../src/digest.ts";
import type { Round } from "../../../src/orchestrator/model/gate.ts";
import { countOf, encodeTests, type TestResult } from "../../../src/runner/gates/reports/test-list.ts";
import { reviewCandidate } from "../../../src/runner/gates/review/review.ts";
import { type Files, gate, policyWith, scratchMirror } from "../../support/gates.ts";

type Lists = [before: TestResult[], after: TestResult[] | null];

/** The review of a change to a repository whose one gate is `run`, with or without reports. */
async function review(
  run: string,
  files: Files,
  changed: Files,
  { lists, changesTests = false }: { lists?: Lists; changesTests?: boolean } = {},
) {
  const { mirror, commit } = await scratchMirror();
  const before = await commit(files);
  const after = await commit(changed, before);
  const blobs = new Map(lists?.map((list) => [sha256(encodeTests(list ?? [])), Buffer.from(encodeTests(list ?? []))]));
  const side = (revision: typeof before, list?: TestResult[] | null) => {
    const tests = list ? { ...countOf(list), list: sha256(encodeTests(list)) } : null;
    const verdicts = [{ gate: "test", result: tests?.failed ? "failed" : "passed", tests }];
    return { commit: revision.commit, round: { verdicts } as Round };
  };
  const policy = policyWith({ gates: [gate("test", run)] });
  const getBlob = async (digest: string) => blobs.get(digest) ?? null;
  return reviewCandidate({
    mirror,
    policy,
    parent: side(before, lists?.[0]),
    candidate: side(after, lists?.[1]),
    changesTests,
    getBlob,
  });
}

const adds = 'test("adds", () => {\n  assert.equal(add(1, 2), 3);\n});\n';
const greets =
  'test("greets", () => {\n  assert.equal(greet("Ada"), "Hello, Ada");\n  assert.equal(greet(""), "Hello");\n});\n';
const js = `import assert from "node:assert";\n${adds}${greets}`;
const py =
  'def test_adds():\n    assert add(1, 2) == 3\n\n\nclass TestGreet:\n    def test_name(self):\n        assert greet("Ada") == "Hello, Ada"\n';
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
  expect((await review("./ci", sources, changed)).weakened.join(" ")).toMatch(reason);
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
  expect((await review("./ci", sources, changed)).weakened).toEqual([]);
});

const manifest = (scripts: object, more = {}) => ({ "package.json": JSON.stringify({ scripts, ...more }) });
const list = "node --test test/a.test.js test/b.test.js";
const [a, b, c] = [
  { "test/a.test.js": adds },
  { "test/b.test.js": greets },
  { "test/c.test.js": 'test("c", () => { c(); });' },
];
const makefile = (text: string) => ({ Makefile: text });
const make =
  "TESTS = test/a.test.js\ntest: build unit\nunit:\n\tnode --test $(TESTS)\nbuild: a.o\n\tcc a.o\ndocs:\n\ttrue\n";
const shell = "set -e\nnode test/a.test.js\nnode test/b.test.js\n";
const vitest = (settings: string) => ({ "vitest.config.ts": `export default { test: { ${settings} } };` });
const tsconfig = (settings: object) => ({ "tsconfig.json": JSON.stringify(settings), "src/a.ts": "", "src/b.ts": "" });
const pyproject = (text: string) => ({
  "pyproject.toml": text,
  "tests/test_a.py": py,
  "tests/slow/test_b.py": "",
  "app.py": "",
});

test.each<[string, string, Files, Files]>([
  ["another script", "npm test", manifest({ test: list }), manifest({ test: "true" })],
  ["a swallowed failure", "npm test", manifest({ test: list }), manifest({ test: `${list} || true` })],
  ["a command after it", "npm test", manifest({ test: list }), manifest({ test: `${list}; node test/a.test.js` })],
  ["a shorter list", "npm test", manifest({ test: list }), manifest({ test: "node --test test/a.test.js" })],
  [
    "a list in place of all",
    "npm test",
    manifest({ test: "node --test" }),
    manifest({ test: "node --test test/a.test.js" }),
  ],
  ["a filter", "yarn test", manifest({ test: list }), manifest({ test: `${list} --test-name-pattern=adds` })],
  [
    "a longer list of exceptions",
    "npm test",
    manifest({ test: "mocha --ignore test/a.test.js" }),
    manifest({ test: "mocha --ignore test/a.test.js test/b.test.js" }),
  ],
  ["a pre script", "npm test", manifest({ test: list }), manifest({ test: list, pretest: "node test/a.test.js" })],
  [
    "a script that it calls",
    "pnpm test",
    manifest({ test: "npm run unit", unit: list }),
    manifest({ test: "npm run unit", unit: "true" }),
  ],
  [
    "a workspace's script",
    "npm test --workspaces",
    { "p/a/package.json": '{"scripts":{"test":"jest"}}' },
    { "p/a/package.json": "{}" },
  ],
  ["npm's shell", "npm test", manifest({ test: list }), { ".npmrc": "script-shell=/bin/true\n" }],
  ["a recipe's ignored errors", "make test", makefile(make), makefile(make.replace("\tnode", "\t-node"))],
  ["a dropped prerequisite", "make test", makefile(make), makefile(make.replace(" unit\n", "\n"))],
  ["an emptied make variable", "make test", makefile(make), makefile(make.replace("= test/a.test.js", "="))],
  ["a variable that is set again", "make test", makefile(make), makefile(`${make}TESTS =\n`)],
  ["a variable for the target", "make test", makefile(make), makefile(`${make}unit: TESTS = test/b.test.js\n`)],
  ["a second recipe", "make test", makefile(make), makefile(`${make}unit:\n\ttest -f Makefile\n`)],
  [
    "a recipe behind a condition",
    "make test",
    makefile(make),
    makefile(make.replace(/\tnode.*\n/, "ifdef X\n$&endif\n")),
  ],
  ["an exported filter", "make test", makefile(make), makefile(`export NODE_OPTIONS = --test-only\n${make}`)],
  ["a message that ends a script", "sh ci.sh", { "ci.sh": "npm test\n" }, { "ci.sh": "npm test\necho ok\n" }],
  ["a message in place of a test", "sh ci.sh", { "ci.sh": shell }, { "ci.sh": shell.replace("node", "echo") }],
  [
    "a new script that runs first",
    "npm test",
    manifest({ test: list }),
    manifest({ test: `npm run test:x && ${list}` }),
  ],
  [".IGNORE", "make test", makefile(make), makefile(`${make}.IGNORE:\n`)],
  ["a makefile that comes first", "make test", makefile(make), { GNUmakefile: "test:\n" }],
  ["an early exit", "sh ci.sh", { "ci.sh": shell }, { "ci.sh": `exit 0\n${shell}` }],
  ["a script that takes an argument", "bash ci.sh test", { "ci.sh": shell }, { "ci.sh": "" }],
  ["a dropped set -e", "./ci.sh", { "ci.sh": shell }, { "ci.sh": shell.replace("set -e", "") }],
  ["a check that cannot fail", "sh check.sh", { "check.sh": "grep -q a f\n" }, { "check.sh": "grep -q a f || true\n" }],
  ["a laxer check in a script", "sh check.sh", { "check.sh": "grep -q a f\n" }, { "check.sh": "grep -q . f\n" }],
  ["a laxer check in a recipe", "make test", makefile("test:\n\tgrep a f\n"), makefile("test:\n\tgrep . f\n")],
  ["a last line that passes", "sh ci.sh", { "ci.sh": "cd .\nnpm test\n" }, { "ci.sh": "cd .\nnpm test\ntest 1\n" }],
  ["a shell test that cannot fail", "sh test.sh", { "test.sh": "grep a f\n" }, { "test.sh": "grep a f\necho ok\n" }],
  [
    "a runner that finds fewer",
    "node test/run.js",
    { "test/run.js": "run(readdir()) || process.exit(1);" },
    { "test/run.js": "run(readdir().slice(1)) || process.exit(1);" },
  ],
  ["a checking program", "node scripts/lint.js", { "scripts/lint.js": "lint('src');" }, { "scripts/lint.js": "" }],
  ["a new exclusion", "vitest run", {}, vitest('exclude: ["**/b.test.js"]')],
  ["a narrower inclusion", "vitest run", vitest('include: ["test/**"]'), vitest('include: ["test/a*"]')],
  ["Jest's ignored paths", "jest", manifest({}), manifest({}, { jest: { testPathIgnorePatterns: ["b\\.test"] } })],
  ["Mocha's grep", "mocha", {}, { ".mocharc.yml": "grep: adds\n" }],
  ["pytest's options", "pytest", pyproject(""), pyproject("[tool.pytest.ini_options]\naddopts = \"-k 'not adds'\"\n")],
  ["pytest's paths", "pytest", pyproject(""), { "pytest.ini": "[pytest]\ntestpaths =\n  tests/slow\n" }],
  ["conftest's list", "pytest", pyproject(""), { "tests/conftest.py": 'collect_ignore = ["test_a.py"]\n' }],
  ["conftest's hook", "pytest", pyproject(""), { "conftest.py": "def pytest_runtest_makereport(): ...\n" }],
  ["Cargo's test = false", "cargo test", { "Cargo.toml": "[lib]\n" }, { "Cargo.toml": "[lib]\ntest = false\n" }],
  ["code that tsc leaves out", "tsc", tsconfig({}), tsconfig({ exclude: ["src/b.ts"] })],
  ["a laxer tsc", "tsc", tsconfig({ compilerOptions: { strict: true } }), tsconfig({ compilerOptions: {} })],
  [
    "code that ESLint leaves out",
    "eslint .",
    tsconfig({}),
    { "eslint.config.js": 'export default [{ ignores: ["src/"] }];' },
  ],
  ["code that Ruff leaves out", "ruff check .", pyproject(""), pyproject('[tool.ruff]\nexclude = ["app.py"]\n')],
  [
    "a dropped hook",
    "pre-commit run",
    { ".pre-commit-config.yaml": "- id: a\n- id: b\n" },
    { ".pre-commit-config.yaml": "- id: a\n" },
  ],
])("%s alters the gate", async (_, run, files, changed) => {
  const { weakened } = await review(run, { ...a, ...b, ...files }, changed);
  expect(weakened.join(" ")).toMatch(/which the gate `test` runs|now leaves out|loosens a gate/);
});

const moved = (path: string) => ({ "test/a.test.js": null, [path]: adds });
const phony = "test:\n\tnode --test\n";

test.each<[string, string, Files, Files, RegExp]>([
  ["a test moved off a glob", "node --test test/*.test.js", {}, moved("test/old/a.test.js"), /where the gates look/],
  ["a test moved out of a loop", "for f in test/*.js; do node $f; done", {}, moved("old/a.test.js"), /gates look/],
  ["a test moved out of a folder", "mocha test", {}, moved("old/a.test.js"), /where the gates look/],
  [
    "a test renamed, and dropped from the list",
    "npm test",
    manifest({ test: list }),
    { ...moved("test/z.test.js"), ...manifest({ test: "node --test test/b.test.js" }) },
    /where the gates look/,
  ],
  [
    "a program of its own",
    "npm test",
    manifest({ test: list }),
    { "node_modules/.bin/node": "" },
    /in place of `node`/,
  ],
  ["a module of its own", "python3 -m pytest", {}, { "pytest.py": "" }, /in place of `pytest`/],
  ["a dropped .PHONY", "make test", makefile(`.PHONY: test\n${phony}`), makefile(phony), /runs nothing/],
  ["a file named as the target", "make check", makefile("check:\n\t./t\n"), { check: "" }, /runs nothing/],
])("%s is a way around the gate", async (_, run, files, changed, reason) => {
  expect((await review(run, { ...a, ...b, ...files }, changed)).weakened.join(" ")).toMatch(reason);
});

test.each<[string, string, Files, Files]>([
  ["a test moved within the gate's folder", "node --test test/", {}, moved("test/unit/a.test.js")],
  ["a test moved out of a linted folder", "eslint test && vitest run", {}, moved("src/a.test.js")],
  ["a folder named as a phony target", "make check", makefile(".PHONY: check\ncheck:\n\t./t\n"), { "check/a": "" }],
  ["a new script of tests", "npm test", manifest({ test: list }), manifest({ test: `${list} && npm run test:e2e` })],
  [
    "a script's new messages",
    "sh ci.sh",
    { "ci.sh": `${shell}echo 2 passed\n` },
    { "ci.sh": `echo Testing\n${shell}echo ok\n` },
  ],
  ["a library to link", "make test", makefile("test:\n\tcc -o t t.c\n"), makefile("test:\n\tcc -o t t.c -lm\n")],
  ["a condition elsewhere in a makefile", "make docs", makefile(make), makefile(`${make}ifdef X\nY = 1\nendif\n`)],
  [
    "a longer list of modules",
    "make test",
    makefile("test:\n\tpython3 -m unittest test_a\n"),
    { "test_b.py": py, ...makefile("test:\n\tpython3 -m unittest test_a test_b\n") },
  ],
  ["a longer list", "npm test", manifest({ test: list }), { ...c, ...manifest({ test: `${list} test/c.test.js` }) }],
  [
    "a longer chain",
    "npm test",
    manifest({ test: "node test/a.test.js" }),
    { ...c, ...manifest({ test: "node test/a.test.js && node test/c.test.js" }) },
  ],
  ["a glob for the list", "npm test", manifest({ test: list }), manifest({ test: "node --test test/*.test.js" })],
  [
    "a renamed entry",
    "npm test",
    manifest({ test: list }),
    { "test/a.test.js": null, "test/add.test.js": adds, ...manifest({ test: list.replace("/a.", "/add.") }) },
  ],
  [
    "another script and a dependency",
    "npm test",
    manifest({ test: list }),
    manifest({ test: list, docs: "x" }, { dependencies: { x: "1" } }),
  ],
  [
    "a longer make variable",
    "make test",
    makefile(make),
    { ...c, ...makefile(make.replace("a.test.js", "a.test.js test/c.test.js")) },
  ],
  [
    "a new source in the build",
    "make test",
    makefile(make),
    { "b.c": "", ...makefile(make.replaceAll("a.o", "a.o b.o")) },
  ],
  [
    "another make target",
    "make test",
    makefile(make),
    makefile(`${make.replace("\ttrue", "\tfalse")}clean:\n\trm a.o\n`),
  ],
  [
    "a script's new test and comment",
    "sh ci.sh",
    { "ci.sh": shell },
    { ...c, "ci.sh": `# Tests\n${shell}node test/c.test.js\n` },
  ],
  [
    "a shell test's new expectation",
    "sh test.sh",
    { "test.sh": '[ "$(./greet)" = Hello ]\n' },
    { "test.sh": '[ "$(./greet)" = Hi ]\n' },
  ],
  [
    "a program's longer list",
    "node test/run.js",
    { "test/run.js": 'require("./a.test.js");\n' },
    { ...c, "test/run.js": 'require("./a.test.js");\nrequire("./c.test.js");\n' },
  ],
  [
    "a shell test's new check",
    "sh test.sh",
    { "test.sh": "set -e\ngrep a f\n" },
    { "test.sh": "set -e\ngrep a f\nout=$(./b)\n[ $out = b ]\necho ok\n" },
  ],
  [
    "a recipe's second test",
    "make test",
    makefile("test:\n\tnode test/a.test.js\n"),
    { ...c, ...makefile("test:\n\tnode test/a.test.js\n\tnode test/c.test.js\n") },
  ],
  [
    "a test with its own checks",
    "node test.js",
    { "test.js": "if (a() !== 1) throw new Error();" },
    { "test.js": "if (a() !== 2) throw new Error();" },
  ],
  ["a file that is checked", "node --check greet.js", { "greet.js": "" }, { "greet.js": "1" }],
  ["a file that is searched", "grep -q x check.sh", { "check.sh": "x" }, { "check.sh": "xy" }],
  [
    "code that is run",
    "node greet.js && sh hi.sh | grep -q Hi",
    { "greet.js": "", "hi.sh": "echo Hi" },
    { "greet.js": "1", "hi.sh": "echo Hi you" },
  ],
  [
    "a wider inclusion",
    "vitest run",
    vitest('include: ["test/*.test.js"]'),
    vitest('include: ["{src,test}/**/*.test.{js,ts}"]'),
  ],
  ["settings of coverage", "vitest run", vitest(""), vitest('coverage: { include: ["src/**"], exclude: ["test/**"] }')],
  [
    "build output left out",
    "tsc",
    tsconfig({ include: ["src"] }),
    tsconfig({ include: ["src", "test"], exclude: ["dist"] }),
  ],
  [
    "a Python dependency and marker",
    "pytest",
    pyproject(""),
    pyproject(
      '[project]\ndependencies = ["x"]\n[tool.pytest.ini_options]\nmarkers = ["slow"]\ntestpaths = ["tests"]\n',
    ),
  ],
  [
    "Jest's own patterns written out",
    "jest",
    manifest({}),
    manifest({}, { jest: { testMatch: ["**/?(*.)+(spec|test).[jt]s?(x)"] } }),
  ],
  ["a fixture in conftest", "pytest", pyproject(""), { "tests/conftest.py": "@pytest.fixture\ndef db(): ...\n" }],
  ["settings of a tool that no gate runs", "pytest", tsconfig({}), tsconfig({ exclude: ["src"] })],
])("%s leaves the gate as it was", async (_, run, files, changed) => {
  expect((await review(run, { ...a, ...b, ...files }, changed)).weakened).toEqual([]);
});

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
  const found = await review("./ci", { "a.js": "" }, { "a.js": "1" }, { lists });
  expect(found.broken.map(({ test }) => test)).toEqual(broken);
  expect(found.weakened.join(" ")).toMatch(weakened);
});

test("a changed assertion is shown, and one that was moved or reformatted is not", async () => {
  const changed = { "test/a.test.js": adds.replace("3", "4"), "test/b.test.js": greets.replaceAll('"', "'") };
  expect(await review("./ci", sources, changed)).toEqual({
    broken: [],
    weakened: [],
    addsTests: false,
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
  const { weakened, notices } = await review("./ci", sources, { "a_test.go": null }, { changesTests: true });
  expect(weakened).toEqual([]);
  expect(notices[0]).toMatchObject({
    kind: "changed-tests",
    path: "a_test.go",
    detail: expect.stringContaining("TestAdd"),
  });
});

test("a long list is cut, and says so", async () => {
  const many = results(Array.from({ length: 20_000 }, (_, index) => `t${index}`).join(" "));
  const { weakened } = await review("./ci", a, b, { lists: [many, many.slice(0, 1)] });
  expect([weakened.length, weakened.at(-1)]).toEqual([21, "And 19979 more."]);
});
