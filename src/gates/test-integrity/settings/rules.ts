/** The settings of one tool that decide what it looks at and how strictly. Keys are regular expressions. */
export interface SettingsRule {
  /** Matches the commands of a gate that uses the tool. */
  tool: RegExp;
  files: RegExp;
  /** Where its settings lie in a file that it shares, by that file's name. */
  sections?: Record<string, string[][]>;
  /** The files that its lists of paths are about. */
  covers: RegExp;
  onlyTests?: boolean;
  /** Paths that it looks at, and paths that it leaves out. An empty key stands for the whole file. */
  include?: string;
  exclude?: string;
  /** Values that may be added but not taken away, and the reverse. */
  keep?: string;
  shrink?: string;
  /** Text that weakens it wherever it appears. */
  marks?: RegExp;
}

const script = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;

export const settingsRules: SettingsRule[] = [
  {
    tool: /vitest/,
    files: /^(?:vite|vitest)\.(?:config|workspace)\./,
    covers: script,
    onlyTests: true,
    include: "include|dir|projects",
    exclude: "exclude",
    shrink: "testNamePattern",
    marks: /(?:passWithNoTests|dangerouslyIgnoreUnhandledErrors)\W+true/g,
  },
  {
    tool: /jest|react-scripts/,
    files: /^jest\.config\./,
    sections: { "package.json": [["jest"]] },
    covers: script,
    onlyTests: true,
    include: "testMatch|testRegex|roots|projects",
    exclude: "testPathIgnorePatterns|modulePathIgnorePatterns",
    shrink: "testNamePattern|testResultsProcessor|testRunner|runner|filter",
    marks: /passWithNoTests\W+true/g,
  },
  {
    tool: /mocha|\bava\b/,
    files: /^(?:\.mocharc|ava\.config)\./,
    sections: { "package.json": [["mocha"], ["ava"]] },
    covers: script,
    onlyTests: true,
    include: "spec|files",
    exclude: "ignore|exclude",
    shrink: "f?grep|match",
    marks: /(?:dry-?run|pass-?on-?failing-?test-?suite)\W+true/gi,
  },
  {
    tool: /bun test/,
    files: /^bunfig\.toml$/,
    covers: script,
    onlyTests: true,
    include: "root",
    exclude: "pathIgnorePatterns",
  },
  {
    tool: /\b(?:npm|pnpm|yarn)\b/,
    files: /^(?:\.npmrc|\.yarnrc|pnpm-workspace\.yaml)$/,
    sections: { "package.json": [["workspaces"]] },
    covers: /package\.json$/,
    include: "workspaces|packages",
    shrink: "script-?[sS]hell|node-?[oO]ptions",
  },
  {
    tool: /pytest/,
    files: /^(?:\.?pytest\.(?:ini|toml)|conftest\.py)$/,
    sections: { "pyproject.toml": [["tool", "pytest"]], "setup.cfg": [["tool:pytest"]], "tox.ini": [["pytest"]] },
    covers: /\.py$/,
    onlyTests: true,
    include: "testpaths|python_files",
    exclude: "norecursedirs|collect_ignore(?:_glob)?",
    keep: "python_functions|python_classes",
    marks:
      /--(?:ignore|deselect|collect-only|co\b)\S*|(?<![\w-])-[km] ["'\\]*\w[\w ]*|\bpytest_(?:collection_modifyitems|ignore_collect|runtest_makereport|runtest_call|runtest_protocol|pyfunc_call|sessionfinish)\b|collect_ignore\w*\.(?:append|extend)\(.*/g,
  },
  {
    tool: /cargo/,
    files: /^Cargo\.toml$/,
    covers: /Cargo\.toml$/,
    include: "members|default-members",
    marks: /^(?:test|doctest|autotests) *= *false|^[\w-]+ *= *"allow"/gm,
  },
  { tool: /cargo/, files: /^config(?:\.toml)?$/, covers: /\.rs$/, marks: /^\[target\.[^\]]+\][^[]*?^runner *=.*/gm },
  {
    tool: /tsc\b/,
    files: /^[tj]sconfig.*\.json$/,
    covers: /\.(?:[cm]?tsx?|vue)$/,
    include: "include|files",
    exclude: "exclude",
    keep: "strict|strictNullChecks|noImplicitAny|checkJs",
    marks: /"noCheck"\W+true|"(?:strict\w*|noImplicit\w+)"\W+false/g,
  },
  {
    tool: /eslint|next lint/,
    files: /^(?:eslint\.config\.|\.eslintrc)/,
    sections: { "package.json": [["eslintConfig"], ["eslintIgnore"]] },
    covers: script,
    exclude: "ignores|ignorePatterns|eslintIgnore|globalIgnores",
    marks: /[\w/@-]+["']? *: *\[? *(?:["'](?:off|warn)["']|0\b)/g,
  },
  { tool: /eslint|next lint/, files: /^\.eslintignore$/, covers: script, exclude: "" },
  { tool: /prettier/, files: /^\.prettierignore$/, covers: script, exclude: "" },
  {
    tool: /biome/,
    files: /^biome\.jsonc?$/,
    covers: script,
    include: "includes?",
    exclude: "ignore",
    marks: /"(?:enabled|recommended)"\W+false|"\w+" *: *"(?:off|warn)"/g,
  },
  {
    tool: /ruff|flake8/,
    files: /^(?:\.?ruff\.toml|\.flake8)$/,
    sections: { "pyproject.toml": [["tool", "ruff"]], "setup.cfg": [["flake8"]], "tox.ini": [["flake8"]] },
    covers: /\.py$/,
    include: "include",
    exclude: "(?:extend-)?exclude",
    keep: "(?:extend-)?select",
    shrink: "(?:extend-)?(?:ignore|per-file-ignores)",
  },
  {
    tool: /mypy/,
    files: /^\.?mypy\.ini$/,
    sections: { "pyproject.toml": [["tool", "mypy"]], "setup.cfg": [["mypy"]] },
    covers: /\.py$/,
    include: "files",
    exclude: "exclude",
    keep: "strict",
    shrink: "disable_error_code",
    marks: /ignore_errors\W+true/gi,
  },
  { tool: /pre-commit/, files: /^\.pre-commit-config\.yaml$/, covers: /./, exclude: "exclude", keep: "id|entry" },
];
