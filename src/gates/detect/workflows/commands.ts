// What the commands in workflows are for. Every pattern here is tried on a command's `coreLine`.
import { posix } from "node:path";

const assignmentOrKeyword = /^(?:\w+=.*|then|do|else|elif|if|!|\{)$/s;
const launcher =
  /^(?:(?:uv|poetry|pdm|pipenv|pipx|rye|coverage) run|uv tool run|(?:npm|pnpm|yarn|bundle) exec|(?:pnpm|yarn) dlx|(?:python|pypy)[\d.]*(?: -[bBEIOsSu]+| -[WX]\S+| -[WX] \w\S*)* -[A-Z]?m|uvx|npx|bunx|c8|nyc|cross-env|env|time|exec|command(?! -)|timeout \S+)(?= )/;
const takesValue =
  /^(?:-p|--(?:python|with|with-requirements|with-editable|from|spec|extra|(?:only-|no-)?group|package|project|directory|resolution|source|reporter|exclude|include))$/;

/** A command as its program's name and arguments, without the variables and launchers, such as `uv run`, in front. */
export function coreLine(words: string[]): string {
  const start = words.findIndex((word) => !assignmentOrKeyword.test(word));
  const [program, ...args] = start < 0 ? [] : words.slice(start, start + maxWords);
  const line = [posix.basename(program ?? "").replace(/(?<=.)@.*/, ""), ...args].join(" ");
  const launcherWords = launcher.exec(line)?.[0].split(" ").length ?? 0;
  const rest = args.slice(launcherWords - 1);
  const next = rest.findIndex((word, at) => !word.startsWith("-") && !takesValue.test(rest[at - 1] ?? ""));
  return launcherWords > 0 && next >= 0 ? coreLine(rest.slice(next)) : line;
}

const maxWords = 200;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => `(?:${source})`).join("|"));

/** It only prints, or sets up a toolchain, which in Divisi is the runner's job. */
export const plumbing = anyOf(
  /^(?:(?:echo|printf|ls|pwd|env|printenv|cat|head|tail|tee|sort(?!.* (?:-[a-z]*[cC]|--check))|which|command|tree|date|nproc|uname|df|du|free|true|:|sleep|set|fi|done|\}|corepack|rustup|nvm|pyenv|ulimit)(?: |$)|$)/,
  /^[\w.-]+(?: [a-z-]+)? (?:--version|-version|-V|-Vv|-vV|--info)(?: --verbose)?$|^(?:node|npm|pnpm|yarn|bun|ruby|mvnw?) -v$|^\S+ version$/,
  /^(?:go env|git (?:log|show|status|branch|rev-parse|fetch|submodule|lfs)|(?:uv )?pip3? (?:list|freeze|show|cache|debug|config)|uv (?:python|cache|tree)|poetry (?:env|show))\b/,
  /^git config .*\b(?:core\.(?:autocrlf|eol|longpaths|symlinks)|safe\.directory)\b|^(?:yarn set version|pipx ensurepath)\b|^pre-commit install$/,
  /^(?:source|\.) (?:~|\$\{?HOME\}?)\/\.(?:cargo|nvm)\//,
  /^python[\d.]* -c import (?:sys|platform); *print\([\w.()]*\)$/,
  /^(?:npm|pnpm|yarn)(?: -\S+)* (?:cache|store|list|ls|versions|config (?:get|list|ls|set (?:loglevel|registry|cache|store-dir|fund|audit|progress|\/\/)))\b/,
  /^npm (?:i|install)(?: -\S+| (?:npm|corepack)(?:@\S+)?)* (?:npm|corepack)(?:@\S+)?(?: -\S+)*$/,
);

/** It arranges files or settings for the command after it. */
export const preparation =
  /^(?:mkdir|rm|cp|mv|ln|touch|chmod|sed -i\S*|tar|unzip|coverage (?:combine|erase)|(?:git|npm|pnpm|yarn|poetry|pdm|bundle) config)(?: |$)/;

/** Preparation that every later gate repeats, because it does not outlast one. */
export const lastingPreparation = /^(?:chmod|git config) /;

/** It fails if an earlier command changed a tracked file. */
export const comparesTree = /\bgit (?:--no-pager )?(?:diff\b|status (?:--porcelain|-s\b|--short))/;

/** A formatter that rewrites or lists files, and succeeds whatever it finds. */
export const onlyFormats =
  /^(?:prettier .*(?:--write|-w)\b|(?:go fmt|gofmt|cargo fmt|black|ruff format)(?= |$)(?!.* (?:--check|--diff|--exit|-d)))/;

export interface InstallRule {
  pattern: RegExp;
  /** The name of the detector for its manifest. */
  ecosystem: string;
  /** `project` installs what the manifest lists, `tool` only adds to that, and `change` alters the dependencies. */
  effect: "project" | "tool" | "change";
}

const nodeOptions =
  /(?: --(?:prefix|cwd|dir|filter|workspace|omit|include|network-timeout|loglevel|mode|cache|cache-folder|reporter) [^\s-]\S*| -[CFw] [^\s-]\S*| -\S+)*/
    .source;

/** The first that matches holds. */
const installRules: InstallRule[] = [
  {
    ecosystem: "node",
    effect: "tool",
    pattern: /^(?:npm (?:i|install|add)(?= ).* (?:-f?gf?|--global)|npm -g i\w*)(?: |$)/,
  },
  {
    ecosystem: "node",
    effect: "project",
    pattern: new RegExp(`^(?:(?:npm|pnpm|yarn|bun)${nodeOptions} (?:ci|i|install|clean-install)|yarn)${nodeOptions}$`),
  },
  {
    ecosystem: "node",
    effect: "change",
    pattern: /^(?:npm|pnpm|yarn|bun) (?:i|install|add|update|up|upgrade|rm|remove|uninstall|link|pkg set)(?: |$)/,
  },
  {
    ecosystem: "python",
    effect: "change",
    pattern: /^(?:uv|poetry|pdm) (?:add|remove|update)\b|^uv .*--(?:resolution|upgrade$)/,
  },
  {
    ecosystem: "python",
    effect: "tool",
    pattern:
      /^(?:(?:uv )?pip[\d.]*(?: -\S+)* (?:install|uninstall|sync)|pip-sync|pipx (?:install|inject)|uv (?:sync|venv|tool install)|venv|virtualenv|(?:poetry|pdm|pipenv|flit) (?:install|sync|self add)|hatch env create|python[\d.]* setup\.py (?:install|develop)|maturin develop)(?: |$)|^(?:tox .*--notest|nox .*--install-only)/,
  },
  { ecosystem: "go", effect: "project", pattern: /^go (?:mod download|get(?: -[vtd]+)*(?: \.\S*)?$)/ },
  { ecosystem: "go", effect: "tool", pattern: /^go install .*\w\.\w+\// },
  { ecosystem: "go", effect: "change", pattern: /^go (?:get|mod edit) / },
  { ecosystem: "cargo", effect: "project", pattern: /^cargo fetch\b/ },
  { ecosystem: "cargo", effect: "tool", pattern: /^cargo install (?!.*--path)/ },
  { ecosystem: "cargo", effect: "change", pattern: /^cargo (?:update(?!.*--locked)|add|remove)\b/ },
  { ecosystem: "pre-commit", effect: "tool", pattern: /^pre[-_]commit install.*-hooks\b/ },
  { ecosystem: "ruby", effect: "project", pattern: /^bundle(?: install\b|$)/ },
  { ecosystem: "dotnet", effect: "tool", pattern: /^dotnet (?:tool )?restore\b/ },
];

export function installRuleFor(line: string): InstallRule | undefined {
  return installRules.find(({ pattern }) => pattern.test(line));
}

/** The programs of each detector's ecosystem. */
export const ecosystemPrograms: Record<string, RegExp> = {
  node: /^(?:npm|npx|pnpm|yarn|bun|bunx|node)$/,
  python: /^(?:python[\d.]*|pip3?|uvx?)$/,
  go: /^(?:go|gofmt|gotestsum)$/,
  cargo: /^cargo$/,
  maven: /^mvnw?$/,
  gradle: /^gradlew?$/,
  ruby: /^(?:bundle|ruby|rake|rspec)$/,
  dotnet: /^dotnet$/,
};

/** What a runner with the repository's toolchains can be expected to have. */
export const usualProgram = anyOf(
  ...Object.values(ecosystemPrograms),
  /^(?:(?:ba)?sh|git|g?make|cmake|ctest|ninja|cc|gcc|g\+\+|java|javac|jar|rustc|rustfmt|perl|test|\[\[?|exit|grep|sed|awk|find|xargs|diff|cmp|wc|tr|cut|uniq|for|while|export|cd|source|\.)$/,
  plumbing,
  preparation,
);

/** Cargo's own commands, those that rustup installs with it, and the usual alias for a project's own tasks. */
export const cargoCommand =
  /^(?:build|b|check|c|test|t|doc|run|r|bench|fmt|clippy|clean|fetch|install|metadata|tree|package|publish|update|add|remove|rustc|rustdoc|xtask|generate-lockfile|verify-project)$/;

export interface Obstacle {
  /** Completes "It is left out because …". */
  reason: string;
  /** `installs`: later commands may need what it would have installed. `reports`: it checks nothing, unless it also runs a known check. `optional`: it cannot fail a pull request. */
  kind: "checks" | "installs" | "reports" | "optional";
}

/** Why a command cannot be a gate, or part of set-up. The first that matches holds. */
export const obstacles: (Obstacle & { pattern: RegExp })[] = [
  {
    kind: "reports",
    reason: "it uploads a report",
    pattern:
      /^(?:(?:pnpm|yarn) )?(?:codecov\w*|coveralls|goveralls|codacy\S*|cc-test-reporter|sonar-scanner)\b|codecov\.io|^(?:mvnw?|gradlew?) .*\b(?:coveralls|sonar)/,
  },
  { kind: "checks", reason: "it tries out a release, which asks the registry", pattern: /^\w+ publish .*--dry-run/ },
  {
    kind: "reports",
    reason: "it deploys or publishes",
    pattern: anyOf(
      /^(?:npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|lerna|changeset|jsr|pkg-pr-new|mvnw?|gradlew?|make|mkdocs|mike|wrangler|firebase|netlify(?:-cli)?|serverless|cdk|rake|just|task|vsce|ovsx|fly(?:ctl)?|deno|docusaurus)(?: \S+)*? (?:[\w-]*:)?(?:gh-)?(?:publish(?!ToMavenLocal)|deploy|release(?<!(?:-\w+|run \S+) release))(?:[A-Z:]\S*|-(?:docs?|site|pages|preview|canary|snapshot))?(?: |$)/,
      /^(?:twine upload|gem push|git push|dotnet nuget push|semantic-release|goreleaser|gh-pages|vercel|aws|gcloud|az|kubectl|helm|scp|ssh|np|surge|chromatic|terraform apply|pulumi up)(?: |$)/,
      /^rsync .* \S+:|setup\.py .*\bupload\b|^(?:mvnw?|gradlew?) .*\b(?:jib(?::build)?|uploadArchives|bintrayUpload)(?: |$)/,
      /^(?:(?:(?:ba)?sh|node|python3?) (?:\S*\/)?)?(?:deploy|publish|release|upload)(?:[-_]\w+)*(?:\.\w+)?(?: |$)/,
    ),
  },
  {
    kind: "installs",
    reason: "it installs system packages, which is up to the runner's operator",
    pattern:
      /^(?:sudo )?(?:-\S+ |\w+=\S* )*(?:apt|apt-get|add-apt-repository|dpkg|apk|yum|dnf|brew|snap|choco|conda|mamba|micromamba)(?: |$)/,
  },
  {
    kind: "installs",
    reason: "it downloads from outside the package registries",
    pattern:
      /(?:^|\$\()(?:curl|wget) (?!.*(?:localhost|127\.0\.0\.1))|^(?:git clone|cargo binstall)\b|\b(?:playwright|cypress|puppeteer browsers) install/,
  },
  { kind: "checks", reason: "it needs root", pattern: /^sudo / },
  {
    kind: "checks",
    reason: "it needs Docker",
    pattern: /^(?:docker|docker-compose|podman|kind|minikube|cross|cibuildwheel) /,
  },
  { kind: "reports", reason: "it needs GitHub's API", pattern: /^(?:gh|danger) / },
  {
    kind: "checks",
    reason: "it needs a browser or a display",
    pattern:
      /^(?:(?:pnpm|yarn) )?(?:xvfb-run|playwright test|cypress run|karma|wdio|web-test-runner|wtr|wasm-pack test)\b|^vitest .*--browser/,
  },
  {
    kind: "checks",
    reason: "it asks an online service, so its result can change when the code does not",
    pattern:
      /^(?:(?:npm|pnpm|yarn(?: npm)?|bun|cargo|bundle|uv) (?:audit|outdated|deny|semver-checks)|(?:go (?:run|tool) \S*)?govulncheck|pip[-_]audit|safety|snyk|audit-ci|lychee|markdown-link-check)\b|^sphinx.* linkcheck/,
  },
  {
    kind: "checks",
    reason: "it needs another toolchain than the tests do",
    pattern: /^cargo (?:\+|miri|fuzz)|^cargo .* -Z|^rustup run|^cargo .*--target[ =](?!x86_64-unknown-linux-gnu)/,
  },
  {
    kind: "reports",
    reason: "it only measures or reports",
    pattern:
      /^(?:(?:c8|nyc) report|report|coverage (?:xml|html|lcov|json|report)|go tool cover|lcov|genhtml)\b(?!.*(?:fail.under|check-coverage))|^cargo bench(?!.*--no-run)|^mvnw? .*\bhelp\S*:evaluate|^mvnw?(?: -\S+)* (?:site|\S+:report\S*)(?: -.*)?$/,
  },
];

/** Tried on a whole command, with its variables. */
export const crossBuild =
  /\b(?:GOOS=(?!linux\b)|GOARCH=(?!amd64\b)|CARGO_BUILD_TARGET=(?!x86_64-unknown-linux-gnu))[^\s']/;

export type Role = "test" | "doctest" | "lint" | "types" | "format" | "build" | "docs" | "pre-commit" | "other";

/** What a tool's command checks. Detectors know more test runners. The first that matches holds. */
export const toolRoles: [Role, RegExp][] = [
  // So that the manifest's tests stand when the workflow's own, under nextest, are left out.
  ["doctest", /^cargo test .*--doc\b/],
  ["build", /^(?:cargo|go) test .*(?:--no-run|-c\b)|^pytest .*--co(?:llect-only)?(?: |$)/],
  [
    "test",
    /^(?:jest|vitest|_?mocha|ava|tape?|uvu|jasmine|pytest|py\.test|unittest|nose2|ctest|rspec|gotestsum|phpunit|(?:go|cargo|bun|deno|dotnet|swift|mix|hatch) test|cargo (?:nextest|llvm-cov|tarpaulin|hack test))(?: |$)|^node .*--test\b|^python[\d.]* \S*(?:manage\.py test|setup\.py test|run_?tests\.py)/,
  ],
  ["pre-commit", /^(?:pre[-_]commit|prek) run/],
  [
    "format",
    /^(?:prettier|black|isort|ruff format|gofmt|gofumpt|goimports|rustfmt|dprint|oxfmt|biome format|(?:cargo|go|deno) fmt|dotnet format|clang-format)\b|\bgofmt |spotless/,
  ],
  [
    "lint",
    /^(?:eslint|oxlint|xo|standard|biome|stylelint|ruff|flake8|pylint|pycodestyle|go vet|golangci-lint|staticcheck|revive|cargo clippy|rubocop|standardrb)\b|checkstyle/,
  ],
  ["types", /^(?:tsc|tsgo|vue-tsc|tsd|svelte-check|flow|mypy|pyright|basedpyright|ty check|pyrefly)(?: |$)/],
  ["docs", /^(?:sphinx|mkdocs|typedoc|cargo doc)\b/],
  [
    "build",
    /^(?:(?:cargo|go|dotnet|uv|poetry|hatch|vite|next) build|cargo check|build|cmake|meson|ninja|configure|autogen\.sh|autoreconf|mvnw?|gradlew?|g?make(?: -j ?\S*)?$)(?: |$)/,
  ],
];

/** What the name of a package script, a make target or a task says that it does. */
export const taskRoles: [Role | "install", RegExp][] = [
  [
    "types",
    /^(?:(?:test|check|lint|ci)[:_-])?(?:types?|typing|typings|typescript|type[:_-]?check(?:ing)?|tsc|mypy|pyright)(?:[:_-]check)?$/,
  ],
  ["lint", /^(?:(?:test|check|ci)[:_-])?(?:lint|linting|style|eslint|flake8|clippy|vet)(?:[:_-]|$)/],
  ["format", /^(?:(?:test|check|ci)[:_-]?)?(?:format|fmt|prettier)/],
  ["test", /^(?:ci[:_-]|run[_-]?)?(?:tests?|unit|spec|py(?:py)?[\d.]*)(?:[:_-]|$)/],
  ["docs", /^(?:build[:_-])?docs?(?:[:_-]|$)/],
  ["build", /^(?:build|compile|bundle|generate|codegen|prepare|prepack|all)(?:[:_-]|$)/],
  ["install", /^(?:install|setup|bootstrap|deps|dependencies)(?:[:_-]|$)/],
];

/** The package script, make target, task or script file that a command names. */
export function taskName(line: string): string | undefined {
  const [, task] =
    /^(?:tox|nox)\b.* (?:-e|-s|--session)[ =]?([\w.-]+)/.exec(line) ??
    /^(?:npm|pnpm|yarn|bun|g?make|just|task|poe|rake|invoke|turbo|hatch|node --run)(?: (?:-[CFfw]|--(?:prefix|cwd|dir|filter|workspace)|workspace) [^\s-]\S*| -\S+| run(?:-script)?(?= ))* ([a-z][\w:.-]*)(?: |$)/i.exec(
      line,
    ) ??
    /^(?:(?:(?:ba)?sh|node|tsx|python3?) (?:\S*\/)?)?([\w-]+)\.(?:sh|py|[cm]?[jt]s)(?: |$)/.exec(line) ??
    [];
  return task === "t" ? "test" : task;
}
