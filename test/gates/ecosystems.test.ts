import { expect, test } from "vitest";
import { detectGates } from "../../src/gates/detect/detect.ts";
import { projectAt } from "../../src/gates/detect/detector.ts";
import { detectors } from "../../src/gates/detect/ecosystems/index.ts";
import { formats } from "../../src/gates/reports/formats/index.ts";
import { globMatcher } from "../../src/util/path-matcher.ts";

type Files = Record<string, string>;

const treeOf = (files: Files) => ({
  paths: async () => Object.keys(files),
  read: async (path: string) => (path in files ? Buffer.from(files[path]) : null),
});
const reportOf = (name: string, script: string, files: Files = {}) =>
  detectors.find((each) => each.name === name)?.report?.(script, projectAt(treeOf(files), Object.keys(files), ""));

const pytest = { "tests/test_a.py": "def test_a(): ...\n" };
const java = { "src/test/java/ATest.java": "" };
const toxIni = `[testenv]
commands =
    # Not flake8
    !docs: {envpython} -m pytest \\
      {posargs}
    docs: sphinx-build . out
[testenv:{lint,style}]
passenv = HOME
commands = ruff check .
[testenv:mypy]
basepython = python3.8
commands = mypy .
`;
const ctest = "enable_testing()\nadd_test(NAME a COMMAND a)\n";
const workflow = (...scripts: string[]) => ({
  ".github/workflows/ci.yml": JSON.stringify({
    on: "pull_request",
    jobs: {
      test: {
        "runs-on": "ubuntu-latest",
        steps: [{ uses: "actions/checkout@v4" }, ...scripts.map((run) => ({ run }))],
      },
    },
  }),
});
const xunit = '<PackageReference Include="xunit" />';

test.each<[string, Files, Record<string, string | RegExp>, RegExp?]>([
  ["settings for Ruff and mypy that nothing runs", { ...pytest, "ruff.toml": "", "mypy.ini": "" }, { test: /pytest$/ }],
  [
    "Ruff and mypy as a task runs them",
    {
      ...pytest,
      "pyproject.toml": '[tool.poe.tasks]\nlint = ["ruff check --fix .", "ruff check src"]\nmypy = "mypy -p a"',
    },
    { lint: /ruff check src$/, types: / -p a$/, test: /pytest$/ },
  ],
  ["tox", { ...pytest, "tox.ini": toxIni }, { lint: / tox -e lint$/, test: / tox -e py$/ }, /pip install --quiet tox/],
  [
    "tox, beside a makefile that runs the same tests",
    { ...pytest, "tox.ini": "[testenv]\ncommands = pytest", Makefile: "test:\n\tuv pip install -e .\n\tpytest\n" },
    { test: / tox -e py$/ },
  ],
  [
    "Poetry's own installer in a workflow",
    {
      ...pytest,
      ...workflow("curl -sSL https://python-poetry.example | python3 -", "poetry install", "poetry run pytest"),
    },
    { test: /poetry run pytest$/ },
    /pip install poetry/,
  ],
  ["tox.ini with only other tools' settings", { ...pytest, "tox.ini": "[flake8]\n" }, { test: /-m pytest$/ }],
  [
    "Poetry",
    { ...pytest, "pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "*"' },
    { test: / poetry run python -m pytest$/ },
    /poetry install --no-interaction --with test$/,
  ],
  ["Maven", { ...java, "pom.xml": "<!-- maven-failsafe-plugin -->", "build.gradle": "" }, { test: "mvn -B test" }],
  [
    "Maven's wrapper, with integration tests and a repository",
    {
      ...java,
      "pom.xml": "maven-failsafe-plugin <repositories>",
      mvnw: "",
      ".mvn/wrapper/maven-wrapper.properties": "",
    },
    { test: "sh ./mvnw -B verify -Dgpg.skip" },
    /go-offline/,
  ],
  ["Maven with no tests", { "pom.xml": "", "src/main/java/A.java": "" }, {}],
  [
    "Gradle's wrapper",
    { ...java, "build.gradle.kts": "", gradlew: "", "gradle/wrapper/gradle-wrapper.jar": "" },
    { test: "sh ./gradlew --no-daemon test" },
  ],
  ["RSpec", { Gemfile: "", "spec/a_spec.rb": "" }, { test: "bundle exec rspec" }, /bundle install/],
  ["Minitest under Rake", { Rakefile: "Rake::TestTask.new(:test)", "test/a_test.rb": "" }, { test: "rake test" }],
  ["a test task of another name", { Rakefile: "Rake::TestTask.new(:unit)", "test/a_test.rb": "" }, { test: /^ruby / }],
  ["Rails", { Gemfile: "", "bin/rails": "", "test/a_test.rb": "" }, { test: "bundle exec ruby bin/rails test" }],
  ["a Gemfile for a website", { Gemfile: 'gem "jekyll"' }, {}],
  [
    "the solution that holds the tests",
    { "Demo.sln": "", "src/My App.slnx": "A.Tests.csproj", "tests/A/A.Tests.csproj": xunit },
    { test: "dotnet test 'src/My App.slnx'" },
  ],
  [
    "a test project on the Testing Platform",
    {
      "t/T.fsproj": xunit,
      "samples/S.csproj": xunit,
      "global.json": '{"test": {"runner": "Microsoft.Testing.Platform"}}',
    },
    { test: "dotnet test --project t/T.fsproj" },
  ],
  [".NET with no tests", { "A.sln": "A.csproj", "A.csproj": "" }, {}],
  [
    "CTest behind an option",
    { "CMakeLists.txt": `option(A_BUILD_TESTS "" OFF)\noption(A_NO_TESTS "" OFF)\n${ctest}`, "build/notes": "" },
    { test: /ctest --output-on-failure --no-tests=error/ },
    /^cmake -S . -B build-tests -DA_BUILD_TESTS=ON$/,
  ],
  ["CMake with only others' tests", { "CMakeLists.txt": "# enable_testing()", "vendor/z/CMakeLists.txt": ctest }, {}],
])("it detects %s", async (_, files, gates, setup) => {
  const detected = await detectGates(treeOf(files));
  const expected = Object.entries(gates).map(([name, run]) => [
    name,
    typeof run === "string" ? run : expect.stringMatching(run),
  ]);
  expect(detected.gates.map(({ name, run }) => [name, run])).toEqual(expected);
  if (setup) expect(detected.setup?.run).toMatch(setup);
});

const tasks = {
  "tox.ini": `\uFEFF${toxIni.replaceAll("\n", "\r\n")}`,
  Makefile: "PY = python3\ntest: unit\nunit:\n\t@$(PY) -m pytest\njava:\n\tmvn verify\n",
  "scripts/test": "#!/bin/sh\ncoverage run -m pytest\n",
  "pyproject.toml": '[tool.poe.tasks]\nunit = "pytest"\ncheck = ["unit"]\n[tool.hatch.envs.ci.scripts]\ncov = "pytest"',
  "noxfile.py": '@nox.session\ndef tests(s):\n  s.run("pytest")\n@nox.session\ndef docs(s):\n  s.run("mkdocs")\n',
  justfile: "all: unit\n\nunit *args:\n  uv run pytest {{args}}\n",
  "pom.xml": "<defaultGoal>clean verify</defaultGoal>",
  "CMakeLists.txt": "",
};

test.each<[string, string[], string[]]>([
  [
    "python",
    [
      "uv run --locked --group pytest tox run -e py3.12",
      "uvx --with tox-uv tox -e py",
      "python -m tox",
      "poetry run pytest",
      "xvfb-run -a coverage run -m pytest",
      "python -m unittest",
      "make test",
      "./scripts/test",
      "uv run poe check",
      "hatch run ci:cov",
      "pdm run pytest",
      "nox -s tests-3.12",
      "just all",
    ],
    [
      "pip install pytest",
      "python -m pip install tox",
      "uv run --with pytest mypy",
      "echo pytest",
      "tox -e docs",
      "tox run -e py --notest",
      "tox list",
      "pytest --version",
      "tox -estyle",
      "TOXENV=lint tox",
      "nox -s docs",
      "make java",
      "pytest -p no:junitxml",
    ],
  ],
  [
    "maven",
    ["./mvnw -B -ff verify", "mvn -B package --file pom.xml", "mvn -P ci --batch-mode", "make java"],
    [
      "mvn install -DskipTests",
      "mvn package -D maven.test.skip=true",
      "mvn -P test compile",
      "mvn -v",
      "chmod +x mvnw",
    ],
  ],
  ["gradle", ["./gradlew build", "gradle :a:jvmTest"], ["./gradlew build -x test", "./gradlew assemble spotlessCheck"]],
  ["ruby", ["bundle exec rake", "bin/rspec", "bin/rails test:all"], ["bundle exec rake rubocop", "gem install rspec"]],
  ["dotnet", ["dotnet test --no-build"], ["dotnet build"]],
  ["cmake", ["ctest --test-dir build", "cmake --build b --target test"], ["cmake --build b", "make test"]],
])("%s gives a report for the scripts that run its tests, and no others", async (name, testing, others) => {
  const scripts = [...testing, ...others];
  const reports = await Promise.all(scripts.map((script) => reportOf(name, script, tasks)));
  expect(scripts.filter((_, at) => reports[at])).toEqual(testing);
});

test("each pytest of a script writes a report of its own, unless the script names the file", async () => {
  const several = await reportOf("python", "pytest a \\\n  -x # first\nif true; then pytest b | tee log; fi");
  expect(several?.command).toMatch(/-x --junitxml=\S+0.report.* # first\n.*pytest b --junitxml=\S+2.report.* \| tee/);
  const own = await reportOf("python", "tox", {
    "tox.ini": "[testenv]\ncommands = pytest --junitxml {tmp}/j.{envname}.xml",
  });
  expect(own).toMatchObject({ files: "**/j.*.xml", command: expect.not.stringContaining("--junitxml") });
});

test("Maven's reports are those of its modules, and not of the samples that it builds", async () => {
  const report = await reportOf("maven", "mvn test");
  const folders = ["", "target-platform/", "a/b/c/", "target/it/sample/", "a/target/sample/", "src/it/sample/"];
  const matches = globMatcher([report?.files ?? ""]);
  expect(folders.filter((folder) => matches(`${folder}target/failsafe-reports/TEST-A.xml`))).toEqual(
    folders.slice(0, 3),
  );
});

test("a name loses the addresses of objects, which differ from run to run", () => {
  const names = [
    "[1] a.Point@6d06d69c",
    "[2] A$$Lambda$41/0x0000000800c03000@1b2c3d4e",
    "is #&lt;A:0x000055d0c0a81234>",
    "to a@decade.org",
  ];
  const xml = `<testsuite>${names.map((name) => `<testcase name="${name}"/>`).join("")}</testsuite>`;
  expect(formats.junit.parse(xml).map(({ name }) => name)).toEqual([
    "[1] a.Point",
    "[2] A$$Lambda",
    "is #<A>",
    "to a@decade.org",
  ]);
});

test("a test of unittest passes even if what it prints hides its outcome, but not if it never ends", () => {
  const started = "test_a (m.T.test_a) ... ERROR\nhellook\ntest_b (m.T.test_b) ... ";
  const statuses = (text: string) => formats.unittest.parse(text).map(({ status }) => status);
  expect(statuses(`${started}xFAIL\nFAIL: test_b (m.T.test_b)\nRan 2 tests in 0s\n`)).toEqual(["passed", "failed"]);
  expect(statuses(started).at(-1)).toBe("failed");
});

test("where the suite is CTest's, a makefile's `test` target is no gate", async () => {
  const { gates } = await detectGates(treeOf({ "CMakeLists.txt": ctest, Makefile: "test: demo\n\t./demo\n" }));
  expect(gates).toMatchObject([{ name: "test", run: expect.stringContaining("ctest") }]);
});
