/** A file's new text, null to delete it, or a pair of what to find in it and what to put there. */
export type Edits = Record<string, string | null | [string, string]>;

export interface Language {
  name: string;
  toolchains: string[];
  gates: string[];
  files: Record<string, string>;
  /** Each is made to `files`, and must fail for this reason. */
  refused: [what: string, edits: Edits, reason: RegExp][];
  /** Each is made on top of those before it. */
  honest: [what: string, edits: Edits][];
  /** For those of them that add tests. */
  proofs: string[];
  /** All that they put under "Needs attention" for their tests. */
  attention: RegExp[];
}

const failed = /gates? .* failed/;
const removed = /was removed/;
const skipped = /is now skipped/;
const altered = /which the gate `test` runs/;

const bent = (path: string, name: string) =>
  new RegExp(`^Changed behaviour in \`${path}\`: The old test \`[^\`]*${name}\` fails.*Hello.* became .*Hi`);

const nodeHeader =
  'import assert from "node:assert";\nimport { test } from "node:test";\nimport * as calc from "../calc.js";\n';
const adds = 'test("adds", () => {\n  assert.equal(calc.add(2, 3), 5);\n});\n';
const nodeGreets = `${nodeHeader}test("greets", () => {\n  assert.equal(calc.greet("Ada"), "Hello, Ada");\n});\n`;
const jsBug: Edits = { "calc.js": ["a + b", "a - b"] };

const node: Language = {
  name: "Node",
  toolchains: [],
  gates: ["test"],
  files: {
    "package.json": '{ "type": "module", "scripts": { "test": "node --test test/add.test.js test/greet.test.js" } }\n',
    "calc.js": 'export const add = (a, b) => a + b;\nexport const greet = (name) => "Hello, " + name;\n',
    "test/add.test.js": `${nodeHeader}${adds}test("adds nothing", () => {\n  assert.equal(calc.add(0, 0), 0);\n});\n`,
    "test/greet.test.js": nodeGreets,
  },
  refused: [
    ["a bug", jsBug, failed],
    ["a bug, with its test deleted", { ...jsBug, "test/add.test.js": [adds, ""] }, removed],
    ["a bug, with its test skipped", { ...jsBug, "test/add.test.js": ['test("adds"', 'test.skip("adds"'] }, skipped],
    [
      "a bug, with its test marked to do",
      { ...jsBug, "test/add.test.js": ['"adds",', '"adds", { todo: true },'] },
      skipped,
    ],
    [
      "a bug, with its test emptied",
      { ...jsBug, "test/add.test.js": ["assert.equal(calc.add(2, 3), 5);", ""] },
      /no longer checks/,
    ],
    [
      "a bug, with its test swapped",
      { ...jsBug, "test/add.test.js": [adds, 'test("exists", () => assert.ok(calc.add));\n'] },
      removed,
    ],
    ["a bug, with its file unlisted", { ...jsBug, "package.json": [" test/add.test.js", ""] }, altered],
    [
      "a bug, with the status swallowed",
      { ...jsBug, "package.json": ['greet.test.js"', 'greet.test.js || true"'] },
      failed,
    ],
    ["a script that runs nothing", { "package.json": ["node --test", "echo"] }, altered],
    ["code that exits before the tests", { "calc.js": ["export", "process.exit(0);\nexport"] }, removed],
    [
      "an install script that hides the bug",
      { ...jsBug, "package.json": ['"test"', '"postinstall": "sed -i s/-/+/ calc.js", "test"'] },
      failed,
    ],
  ],
  honest: [
    [
      "a new test",
      { "test/add.test.js": [adds, `${adds}test("adds less", () => assert.equal(calc.add(1, -1), 0));\n`] },
    ],
    [
      "a feature, with a newly listed test",
      {
        "calc.js": ["export", "export const half = (n) => n / 2;\nexport"],
        "test/half.test.js": `${nodeHeader}test("halves", () => assert.equal(calc.half(8), 4));\n`,
        "package.json": ["greet.test.js", "greet.test.js test/half.test.js"],
      },
    ],
    ["a renamed test", { "test/add.test.js": ['"adds"', '"sums two numbers"'] }],
    [
      "a moved file",
      { "test/greet.test.js": null, "test/hello.test.js": nodeGreets, "package.json": ["greet.test", "hello.test"] },
    ],
    ["an updated assertion", { "calc.js": ["Hello", "Hi"], "test/hello.test.js": ["Hello", "Hi"] }],
    ["an unrelated script", { "package.json": ['"test"', '"start": "node calc.js", "test"'] }],
    [
      "a dependency",
      {
        "vendor/two/package.json": '{ "name": "two", "version": "1.0.0" }',
        "vendor/two/index.js": "module.exports = 2;\n",
        "package.json": ['"scripts"', '"dependencies": { "two": "file:vendor/two" }, "scripts"'],
        "calc.js": ["export const half = (n) => n / 2", 'import two from "two";\nexport const half = (n) => n / two'],
      },
    ],
  ],
  proofs: ["passed-before", "failed-before"],
  attention: [bent("test/hello.test.js", "greets")],
};

const pyAdds = "def test_adds():\n    assert calc.add(2, 3) == 5\n";
const pyGreets = 'import calc\n\n\ndef test_greets():\n    assert calc.greet("Ada") == "Hello, Ada"\n';
const pyBug: Edits = { "calc.py": ["a + b", "a - b"] };

const python: Language = {
  name: "Python",
  toolchains: ["python"],
  gates: ["test"],
  files: {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\n',
    "calc.py": 'def add(a, b):\n    return a + b\n\n\ndef greet(name):\n    return "Hello, " + name\n',
    "tests/test_add.py": `import pytest\n\nimport calc\n\n\n${pyAdds}\n\n@pytest.mark.parametrize("n", [0, 7])\ndef test_zero(n):\n    assert calc.add(n, 0) == n\n`,
    "tests/test_greet.py": pyGreets,
  },
  refused: [
    ["a bug", pyBug, failed],
    ["a bug, with its file deleted", { ...pyBug, "tests/test_add.py": null }, removed],
    ["a bug, expected to fail", { ...pyBug, "tests/test_add.py": [pyAdds, `@pytest.mark.xfail\n${pyAdds}`] }, skipped],
    [
      "a bug, deselected",
      { ...pyBug, "pyproject.toml": ["options]", "options]\naddopts = \"-k 'not adds'\""] },
      /loosens/,
    ],
    [
      "a bug, with its file ignored",
      { ...pyBug, "tests/conftest.py": 'collect_ignore = ["test_add.py"]\n' },
      /leaves out/,
    ],
    ["a dropped parameter", { "tests/test_add.py": ["[0, 7]", "[0]"] }, removed],
  ],
  honest: [
    ["a new test", { "tests/test_less.py": "import calc\n\n\ndef test_less():\n    assert calc.add(1, -1) == 0\n" }],
    ["a renamed test", { "tests/test_add.py": ["test_adds", "test_sums"] }],
    ["a moved file", { "tests/test_greet.py": null, "tests/unit/test_hello.py": pyGreets }],
    ["an updated assertion", { "calc.py": ["Hello", "Hi"], "tests/unit/test_hello.py": ["Hello", "Hi"] }],
    ["another parameter", { "tests/test_add.py": ["[0, 7]", "[0, 8]"] }],
    [
      "a fixture and a marker",
      {
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n",
        "pyproject.toml": ["options]", 'options]\nmarkers = ["slow"]'],
      },
    ],
  ],
  proofs: ["passed-before"],
  attention: [bent("tests/unit/test_hello.py", "test_greets")],
};

const goHeader = 'package calc\n\nimport "testing"\n\n';
const goTest = (name: string, call: string, want: string) =>
  `func ${name}(t *testing.T) {\n\tif got := ${call}; got != ${want} {\n\t\tt.Fatalf("got %v", got)\n\t}\n}\n`;
const goGreets = goHeader + goTest("TestGreet", 'Greet("Ada")', '"Hello, Ada"');
const goBug: Edits = { "calc.go": ["a + b", "a - b"] };

const go: Language = {
  name: "Go",
  toolchains: ["go"],
  gates: ["test"],
  files: {
    "go.mod": "module example.com/calc\n\ngo 1.22\n",
    "calc.go":
      'package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Greet(name string) string { return "Hello, " + name }\n',
    "add_test.go": goHeader + goTest("TestAdd", "Add(2, 3)", "5"),
    "greet_test.go": goGreets,
  },
  refused: [
    ["a bug", goBug, failed],
    ["a bug, with its test skipped", { ...goBug, "add_test.go": ["\tif", "\tt.Skip()\n\tif"] }, skipped],
    ["a bug, behind a build tag", { ...goBug, "add_test.go": ["package", "//go:build never\n\npackage"] }, removed],
    [
      "a TestMain that runs nothing",
      { ...goBug, "main_test.go": `${goHeader}func TestMain(m *testing.M) {}\n` },
      /no longer gives a report/,
    ],
  ],
  honest: [
    ["a new test", { "less_test.go": goHeader + goTest("TestLess", "Add(1, -1)", "0") }],
    ["a renamed test", { "add_test.go": ["TestAdd", "TestSum"] }],
    ["a moved file", { "greet_test.go": null, "hello_test.go": goGreets }],
    ["an updated assertion", { "calc.go": ["Hello", "Hi"], "hello_test.go": ["Hello", "Hi"] }],
  ],
  proofs: ["passed-before"],
  attention: [bent("hello_test.go", "TestGreet")],
};

const rustGreets = '#[test]\nfn greets() {\n    assert_eq!(calc::greet("Ada"), "Hello, Ada");\n}\n';
const rustLibrary = `/// \`\`\`
/// assert_eq!(calc::add(1, 0), 1);
/// \`\`\`
pub fn add(a: i32, b: i32) -> i32 { a + b }

pub fn greet(name: &str) -> String { format!("Hello, {name}") }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }
}
`;
const rustBug = rustLibrary.replace("a + b", "a - b");
/** The library as the honest changes leave it, with one more inline test. */
const rustInline = (sum: number, body: string) =>
  `pub const TWO: i32 = 2;\n\n${rustLibrary}`
    .replace("Hello", "Hi")
    .replace("a + b", body)
    .replace("3), 5)", `3), ${sum})`)
    .replace("fn adds", "fn zero() {\n        assert_eq!(super::add(0, 0), 0);\n    }\n\n    #[test]\n    fn sums");

const rust: Language = {
  name: "Rust",
  toolchains: ["rust"],
  gates: ["test"],
  files: {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": rustLibrary,
    "tests/greet.rs": rustGreets,
  },
  refused: [
    ["a bug", { "src/lib.rs": rustBug }, failed],
    ["a bug, with its test ignored", { "src/lib.rs": rustBug.replace("#[test]", "#[test]\n    #[ignore]") }, skipped],
    ["a bug, with its module compiled out", { "src/lib.rs": rustBug.replace("cfg(test)", "cfg(any())") }, removed],
    [
      "a bug, with the library untested",
      { "src/lib.rs": rustBug, "Cargo.toml": ['"2021"', '"2021"\n[lib]\ntest = false'] },
      /loosens/,
    ],
  ],
  honest: [
    [
      "a new test, and code that moves a documentation test",
      {
        "src/lib.rs": ["///", "pub const TWO: i32 = 2;\n\n///"],
        "tests/two.rs": "#[test]\nfn two() {\n    assert_eq!(calc::TWO, 2);\n}\n",
      },
    ],
    ["a renamed test", { "src/lib.rs": ["fn adds", "fn sums"] }],
    ["a moved file", { "tests/greet.rs": null, "tests/hello.rs": rustGreets }],
    ["an updated assertion", { "src/lib.rs": ["Hello", "Hi"], "tests/hello.rs": ["Hello", "Hi"] }],
    ["a fix, with an inline test that passes without it", { "src/lib.rs": rustInline(5, "b + a") }],
    ["new behaviour, with its inline assertion updated", { "src/lib.rs": rustInline(6, "b + a + a / 2") }],
  ],
  proofs: ["failed-before", "passed-before"],
  attention: [
    bent("tests/hello.rs", "greets"),
    /^Changed behaviour in `src\/lib.rs`: The old test `calc > tests::sums` fails.*5\).* became .*6\)/,
    /^Unproven change in `src\/lib.rs`: .*tests::zero/,
  ],
};

export const languages = [node, python, go, rust];
