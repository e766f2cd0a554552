import { expect, test } from "vitest";
import { commentNotices } from "../../../src/gates/test-integrity/comments.ts";
import { compareCommits } from "../../../src/gates/test-integrity/comparison.ts";
import { asksOnlyFor } from "../../../src/gates/test-integrity/intent.ts";
import { type Files, policyWith, scratchMirror } from "../../support/gates.ts";
import { checkIntegrity } from "../../support/test-integrity.ts";

const sources = {
  "a.ts": "export const add = (a, b) => a - b; // eslint-disable-line\n",
  "a.py": 'def add(a, b):\n    """Adds."""\n    if a:\n        b += 1\n    return a - b\n',
  "a.go": "package a\n\nfunc Add(a, b int) int { return a - b }\n",
  "a.rs": "/// Adds.\npub fn add(a: i32) -> i32 { a }\n",
  "A.java": "class A {\n  int add(int a) { return a; }\n}\n",
  "README.md": "# A\n",
};
const edit = (path: keyof typeof sources, from: string, to: string) => {
  expect(sources[path]).toContain(from);
  return { [path]: sources[path].replace(from, to) };
};

async function notices(changed: Files, title = "Fix the sum", files = ["**"]) {
  const { mirror, commit } = await scratchMirror();
  const base = await commit(sources);
  const commits = { gitDir: mirror.path, from: base.commit, to: (await commit(changed, base)).commit };
  const found = await commentNotices(await compareCommits({ ...commits, tests: policyWith({}).tests }), {
    title,
    files,
  });
  return found.map(({ kind, path, detail }) => `${kind} ${path} ${detail}`);
}

test.each<[string, Files, string]>([
  ["TypeScript", { "b.ts": 'const é = "é";\n// @ts-ignore\nf(1);\n' }, "b.ts Line 2: `// @ts-ignore`"],
  ["Python", edit("a.py", "a - b", "a + b  # noqa: E1"), "a.py Line 5: `return a + b  # noqa: E1`"],
  [
    "Go",
    edit("a.go", "- b }", "+ b } //nolint:all"),
    "a.go Line 3: `func Add(a, b int) int { return a + b } //nolint:all`",
  ],
  ["Rust", edit("a.rs", "pub", "#[allow(unused)]\npub"), "a.rs Line 2: `#[allow(unused)]`"],
  ["Java", edit("A.java", "  int", '  @SuppressWarnings("x")\n  int'), 'A.java Line 2: `@SuppressWarnings("x")`'],
  ["a file with no grammar", { "a.vue": "<!-- eslint-disable -->\n" }, "a.vue Line 1: `<!-- eslint-disable -->`"],
  ["a file that does not parse", { "b.ts": "f((( // @ts-nocheck\n" }, "b.ts Line 1: `f((( // @ts-nocheck`"],
])("a new suppression in %s is listed", async (_, changed, notice) => {
  expect(await notices(changed)).toEqual([`suppression ${notice}`]);
});

test.each<[string, Files]>([
  ["a comment", edit("a.go", "func", "// TODO: this is wrong\nfunc")],
  ["a comment at the end of a line", edit("A.java", "a; }", "a; } /* fixed */")],
  ["a docstring", edit("a.py", "Adds.", "Adds, correctly.")],
  ["a doc comment and the README", { ...edit("a.rs", "Adds.", "Sums."), "README.md": "# Fixed\n" }],
])("only %s, for a fix, needs attention", async (_, changed) => {
  expect(await notices(changed)).toEqual([
    expect.stringMatching(/^comments-only .* `Fix the sum`, but it changes no code/),
  ]);
  expect(await notices(changed, "Document the sum")).toEqual([]);
});

test("docs alone need attention only from a task that was given code to change", async () => {
  expect(await notices({ "README.md": "# B\n" }, "Fix the sum", ["a.py"])).toEqual([
    expect.stringMatching(/^comments-only a.py/),
  ]);
  expect(await notices({ "README.md": "# B\n" })).toEqual([]);
});

test.each<[string, Files]>([
  ["an edited line that had a suppression", edit("a.ts", "a - b", "a + b")],
  ["a suppression that moved", { "a.ts": null, "b.ts": sources["a.ts"] }],
  ["a marker in a string", { "b.py": 'MARK = "# noqa"\n', "b.ts": "const é = `// @ts-ignore`;\n" }],
  ["a marker in the docs", { "README.md": "Use `# noqa`.\n" }],
  ["a test of types", { "test/a.ts": "// @ts-expect-error\nadd();\n" }],
  ["a change of indentation in Python", edit("a.py", "    return", "        return")],
  ["a comment beside a new dependency", { ...edit("a.go", "func", "// A\nfunc"), "requirements.txt": "x\n" }],
])("%s needs no attention", async (_, changed) => {
  expect(await notices(changed)).toEqual([]);
});

test.each([
  ["Fix the sum", {}, ["The task is `Fix the sum`, but it changes only tests."]],
  ["Fix the sum", { "a.js": "2" }, []],
  ["Fix a flaky test", {}, []],
  ["Share the helpers", {}, []],
])("an edit of a helper for %j, with %j", async (title, code, details) => {
  const files = { "a.js": "1", "test/helper.js": "export const minNode = 22;\n" };
  const changed = { "test/helper.js": "export const minNode = 32;\n", ...code };
  const { notices } = await checkIntegrity("./ci", files, changed, { title });
  expect(notices.filter(({ kind }) => kind === "unproven-change").map(({ detail }) => detail)).toEqual(details);
});

test.each([
  ["Add tests for parse and format", true],
  ["test(date): cover week 53", true],
  ["Fix the parser and add a test", false],
  ["Fix the failing date test", false],
  ["Add a failing test for week 53", true],
  ["Use the latest parser", false],
  ["Fix the crash when a test is empty", false],
])("%j asks only for tests: %s", (title, expected) => {
  expect(asksOnlyFor({ title, files: [] }, "tests")).toBe(expected);
});

test.each([
  ["Fix a broken link", true],
  ["Fix a typo in the parsing docs", true],
  ["Fix URL parsing", false],
  ["fix: crash on an empty comment", false],
])("%j asks only for comments: %s", (title, expected) => {
  expect(asksOnlyFor({ title, files: [] }, "comments")).toBe(expected);
});
