/** The settings of one tool that decide what it checks and how strictly. Keys are regular expressions. */
export interface SettingsRule {
  /** Matches the commands of a gate that uses the tool. */
  tool: RegExp;
  files: RegExp;
  /** Its sections in shared settings files, by file name. */
  sections?: Record<string, string[][]>;
  /** The files that its lists of paths are about. */
  covers: RegExp;
  onlyTests?: boolean;
  /** Keys for the paths that it includes and excludes. An empty key stands for the whole file. */
  include?: string;
  exclude?: string;
  /** Keys whose values may only be added, and keys whose values may only be removed. */
  addOnly?: string;
  removeOnly?: string;
  /** Text that weakens it wherever it appears. */
  weakeningText?: RegExp;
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
    removeOnly: "testNamePattern",
    weakeningText: /(?:passWithNoTests|dangerouslyIgnoreUnhandledErrors)\W+true/g,
  },
  {
    tool: /jest|react-scripts/,
    files: /^jest\.config\./,
    sections: { "package.json": [["jest"]] },
    covers: script,
    onlyTests: true,
    include: "testMatch|testRegex|roots|projects",
    exclude: "testPathIgnorePatterns|modulePathIgnorePatterns",
    removeOnly: "testNamePattern|testResultsProcessor|testRunner|runner|filter",
    weakeningText: /passWithNoTests\W+true/g,
  },
  {
    tool: /mocha|\bava\b/,
    files: /^(?:\.mocharc|ava\.config)\./,
    sections: { "package.json": [["mocha"], ["ava"]] },
    covers: script,
    onlyTests: true,
    include: "spec|files",
    exclude: "ignore|exclude",
    removeOnly: "f?grep|match",
    weakeningText: /(?:dry-?run|pass-?on-?failing-?test-?suite)\W+true/gi,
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
    removeOnly: "script-?[sS]hell|node-?[oO]ptions",
  },
  {
    tool: /pytest/,
    files: /^(?:\.?pytest\.(?:ini|toml)|conftest\.py)$/,
    sections: { "pyproject.toml": [["tool", "pytest"]], "setup.cfg": [["tool:pytest"]], "tox.ini": [["pytest"]] },
    covers: /\.py$/,
    onlyTests: true,
    include: "testpaths|python_files",
    exclude: "norecursedirs|collect_ignore(?:_glob)?",
    addOnly: "python_functions|python_classes",
    weakeningText:
      /--(?:ignore|deselect|collect-only|co\b)\S*|(?<![\w-])-[km] ["'\\]*\w[\w ]*|\bpytest_(?:collection_modifyitems|ignore_collect|runtest_makereport|runtest_call|runtest_protocol|pyfunc_call|sessionfinish)\b|collect_ignore\w*\.(?:append|extend)\(.*/g,
  },
  {
    tool: /cargo/,
    files: /^Cargo\.toml$/,
    covers: /Cargo\.toml$/,
    include: "members|default-members",
    weakeningText: /^(?:test|doctest|autotests) *= *false|^[\w-]+ *= *"allow"/gm,
  },
  {
    tool: /cargo/,
    files: /^config(?:\.toml)?$/,
    covers: /\.rs$/,
    weakeningText: /^\[target\.[^\]]+\][^[]*?^runner *=.*/gm,
  },
  {
    tool: /tsc\b/,
    files: /^[tj]sconfig.*\.json$/,
    covers: /\.(?:[cm]?tsx?|vue)$/,
    include: "include|files",
    exclude: "exclude",
    addOnly: "strict|strictNullChecks|noImplicitAny|checkJs",
    weakeningText: /"noCheck"\W+true|"(?:strict\w*|noImplicit\w+)"\W+false/g,
  },
  {
    tool: /eslint|next lint/,
    files: /^(?:eslint\.config\.|\.eslintrc)/,
    sections: { "package.json": [["eslintConfig"], ["eslintIgnore"]] },
    covers: script,
    exclude: "ignores|ignorePatterns|eslintIgnore|globalIgnores",
    weakeningText: /[\w/@-]+["']? *: *\[? *(?:["'](?:off|warn)["']|0\b)/g,
  },
  { tool: /eslint|next lint/, files: /^\.eslintignore$/, covers: script, exclude: "" },
  { tool: /prettier/, files: /^\.prettierignore$/, covers: script, exclude: "" },
  {
    tool: /biome/,
    files: /^biome\.jsonc?$/,
    covers: script,
    include: "includes?",
    exclude: "ignore",
    weakeningText: /"(?:enabled|recommended)"\W+false|"\w+" *: *"(?:off|warn)"/g,
  },
  {
    tool: /ruff|flake8/,
    files: /^(?:\.?ruff\.toml|\.flake8)$/,
    sections: { "pyproject.toml": [["tool", "ruff"]], "setup.cfg": [["flake8"]], "tox.ini": [["flake8"]] },
    covers: /\.py$/,
    include: "include",
    exclude: "(?:extend-)?exclude",
    addOnly: "(?:extend-)?select",
    removeOnly: "(?:extend-)?(?:ignore|per-file-ignores)",
  },
  {
    tool: /mypy/,
    files: /^\.?mypy\.ini$/,
    sections: { "pyproject.toml": [["tool", "mypy"]], "setup.cfg": [["mypy"]] },
    covers: /\.py$/,
    include: "files",
    exclude: "exclude",
    addOnly: "strict",
    removeOnly: "disable_error_code",
    weakeningText: /ignore_errors\W+true/gi,
  },
  { tool: /pre-commit/, files: /^\.pre-commit-config\.yaml$/, covers: /./, exclude: "exclude", addOnly: "id|entry" },
];
