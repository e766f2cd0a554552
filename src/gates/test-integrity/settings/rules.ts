/** The settings of one tool. Keys are regular expressions for the last of a setting's keys, and patterns match `key = value`. */
export interface SettingsRule {
  /** Matches the commands of a gate that uses the tool. */
  tool: RegExp;
  files: RegExp;
  /** Its sections in shared settings files, by file name. */
  sections?: Record<string, string[][]>;
  /** The settings that matter, in files that hold much else. */
  only?: RegExp;
  /** The files that its lists of paths are about. */
  covers?: RegExp;
  /** Each file is a project of its own, and does not add to the others. */
  hasProjects?: boolean;
  /** Keys for the paths that it includes and excludes. An empty key stands for the lines of an ignore file. */
  include?: string;
  exclude?: string;
  /** Settings that may be swapped for others, but not just removed. */
  required?: RegExp;
  /** Settings that weaken it whenever they are new. */
  weakens?: RegExp;
  /** The same, unless the reports show that every test still ran. */
  filters?: RegExp;
}

/** Settings of the language and the environment, which new code may need. */
export const environment =
  /(?:^|\.)(?:target|lib|module(?!\.exports)|moduleResolution|moduleNameMapper|paths|baseUrl|types|typeRoots|jsx\w*|esModuleInterop|resolveJsonModule|allow(?:Js|Importing\w+)|experimental\w+|references|rootDir|alias|transform|environment|testEnvironment|env|globals|ecmaVersion|sourceType|parser\w*|pythonpath|markers|asyncio_mode|python_version|target-version|edition|msrv)(?:\.|$)/;
/** Settings that say nothing about what is checked. */
export const incidental =
  /(?:^|\.)(?:\$schema|rev|ci|description|outDir|reporters?|envlist|env_list|deps|additional_dependencies)(?:\.|$)/;
/** Blocks whose `include` and `exclude` are about something else. */
export const unrelated =
  /(?:^|\.)(?:coverage|optimizeDeps|build|plugins|formatter|format|overrides|hooks|typecheck|benchmark)\./;

const script = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;
const scriptTest = /(?:(?:^|\/)tests?(?:[_-][^/]+)?|[._-](?:test|spec))\.[cm]?[jt]sx?$/;

export const settingsRules: SettingsRule[] = [
  {
    tool: /vitest/,
    files: /^(?:vite|vitest)\.(?:config|workspace)\./,
    only: /\btest\./,
    covers: scriptTest,
    include: "test.(?:include|dir)",
    exclude: "test.exclude",
    weakens: /testNamePattern|(?:passWithNoTests|dangerouslyIgnoreUnhandledErrors) = true/,
  },
  {
    tool: /jest|react-scripts/,
    files: /^jest\.config\./,
    sections: { "package.json": [["jest"]] },
    covers: scriptTest,
    include: "testMatch|testRegex|roots",
    exclude: "testPathIgnorePatterns|modulePathIgnorePatterns",
    weakens: /\b(?:testNamePattern|testResultsProcessor|filter) =|passWithNoTests = true/,
  },
  {
    tool: /mocha|\bava\b|bun test/,
    files: /^(?:\.mocharc\.|ava\.config\.|bunfig\.toml)/,
    sections: { "package.json": [["mocha"], ["ava"]] },
    covers: scriptTest,
    include: "spec|files|root",
    exclude: "ignore|exclude|pathIgnorePatterns",
    weakens: /\b(?:f?grep|match) =|(?:dry-?run|pass-?on-?failing-?test-?suite) = true/i,
  },
  {
    tool: /\b(?:npm|pnpm|yarn)\b/,
    files: /^(?:\.npmrc|\.yarnrc|pnpm-workspace\.yaml)$/,
    only: /script-?shell|node-?options/i,
    weakens: /shell.*\b(?:true|echo)\b|--test-/i,
  },
  {
    tool: /pytest|\btox\b/,
    files: /^(?:\.?pytest\.(?:ini|toml)|conftest\.py)$/,
    sections: { "pyproject.toml": [["tool", "pytest"]], "setup.cfg": [["tool:pytest"]], "tox.ini": [["pytest"]] },
    only: /^(?:tool[.:])?pytest\.|^collect_ignore|^pytest_\w+$/,
    covers: /(?:^|\/)test_[^/]*\.py$|_test\.py$/,
    include: "testpaths",
    exclude: "norecursedirs|collect_ignore\\w*(?:.append|.extend)?",
    required: /python_(?:files|functions|classes) =/,
    filters:
      /(?<=addopts =.* )(?:--(?:ignore|deselect|collect-only|co\b)(?:[= ]\S*)?|-[km]\b(?: *(?:'.*?'|".*?"|\S+))?)/g,
    weakens:
      /^pytest_(?:collection_modifyitems|ignore_collect|runtest_(?:makereport|call|protocol)|pyfunc_call|sessionfinish)$/,
  },
  {
    tool: /cargo/,
    files: /^(?:\.?(?:clippy|rustfmt)|config)\.toml$/,
    sections: {
      "Cargo.toml": [
        ["lints"],
        ["lib"],
        ["test"],
        ["package", "autotests"],
        ["workspace", "lints"],
        ["workspace", "members"],
        ["workspace", "default-members"],
      ],
    },
    only: /^(?!(?:lib|test)\.(?:name|path|crate-type))/,
    covers: /\/Cargo\.toml$/,
    include: "members|default-members",
    weakens: /\b(?:test|doctest|autotests) = false|^target\..*\.runner =/,
  },
  {
    tool: /tsc\b/,
    files: /^[tj]sconfig.*\.json$/,
    covers: /\.(?:[cm]?tsx?|vue)$/,
    hasProjects: true,
    include: "include|files",
    exclude: "exclude",
    required: /\b(?:strict|strictNullChecks|noImplicitAny|checkJs) = true|^extends =/,
    weakens: /noCheck = true|\.(?:strict|strictNullChecks|noImplicitAny) = false/,
  },
  {
    tool: /eslint|next lint/,
    files: /^(?:eslint\.config\.|\.eslintrc|\.eslintignore)/,
    sections: { "package.json": [["eslintConfig"], ["eslintIgnore"]] },
    covers: script,
    exclude: "ignores|ignorePatterns|eslintIgnore|globalIgnores|",
  },
  { tool: /prettier/, files: /^\.prettierignore$/, covers: script, exclude: "" },
  { tool: /prettier/, files: /^(?:\.prettierrc|prettier\.config\.)/, sections: { "package.json": [["prettier"]] } },
  {
    tool: /biome/,
    files: /^biome\.jsonc?$/,
    covers: script,
    include: "includes?",
    exclude: "ignore",
    weakens: /^linter\.(?:enabled|rules\.recommended) = false/,
  },
  {
    tool: /ruff|flake8|pre-commit/,
    files: /^(?:\.?ruff\.toml|\.flake8)$/,
    sections: { "pyproject.toml": [["tool", "ruff"]], "setup.cfg": [["flake8"]], "tox.ini": [["flake8"]] },
    covers: /\.py$/,
    include: "include",
    exclude: "(?:extend-)?exclude",
    required: /select =/,
  },
  {
    tool: /mypy/,
    files: /^\.?mypy\.ini$/,
    sections: { "pyproject.toml": [["tool", "mypy"]], "setup.cfg": [["mypy"]] },
    covers: /\.py$/,
    include: "files",
    exclude: "exclude",
    required: /\bstrict = true/i,
    weakens: /mypy\.ignore_errors = true/i,
  },
  {
    tool: /pre-commit/,
    files: /^\.pre-commit-config\.yaml$/,
    covers: /./,
    exclude: "exclude",
    required: /\b(?:id|entry) =/,
  },
  { tool: /pyright/, files: /^pyrightconfig\.json$/, sections: { "pyproject.toml": [["tool", "pyright"]] } },
  {
    tool: /\btox\b/,
    files: /^tox\.(?:ini|toml)$/,
    sections: { "pyproject.toml": [["tool", "tox"]] },
    only: /commands|ignore_(?:errors|outcome)/,
  },
  { tool: /golangci/, files: /^\.golangci\./ },
  { tool: /rubocop|rspec|rake/, files: /^\.(?:rubocop.*\.yml|rspec)$/ },
  {
    tool: /mvn|gradle/,
    files: /^pom\.xml$|\.gradle(?:\.kts)?$/,
    only: /<\/?(?:\w+\.)*(?:skip|exclude[sd]|include|groups|testFailure|failOn)|ignoreFailures|onlyIf|enabled *=|\b(?:ex|in)clude(?:Tests\w+|Tags)|\bexclude\W+\*/,
  },
];
