import { keysAt, parseToml, stringsAt, valueAt } from "../../../util/documents.ts";
import { shellWord } from "../../../util/text.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";

export const python: Detector = {
  name: "python",
  // A folder of tests is a project too: many small ones have no manifest.
  manifest:
    /^(?:pyproject\.toml|setup\.py|setup\.cfg|requirements\.txt|pytest\.ini|tox\.ini|(?:tests?\/.*)?test_\w+\.py|\w+_test\.py)$/,
  standalone: /^uv\.lock$/,
  async detect(project: Project): Promise<Detected> {
    if (!project.paths.some((path) => path.endsWith(".py"))) return { gates: [] };
    const requirements = project.paths.filter((path) => requirementsFile.test(path));
    const texts = await Promise.all([...settingsFiles, ...requirements].map((path) => project.text(path)));
    const settings = texts.join("\n");
    const pyproject = parseToml(await project.text("pyproject.toml"));
    const runner = await detectTestRunner(project, settings);
    const ruff = project.has("ruff.toml", ".ruff.toml") || /^\[tool\.ruff/m.test(settings);
    const mypy = project.has("mypy.ini", ".mypy.ini") || /^\[(?:tool\.)?mypy\]/m.test(settings);
    const tools = [runner === "pytest" && "pytest", ruff && "ruff", mypy && "mypy"].filter((tool) => tool !== false);
    const usesUv = project.has("uv.lock") || valueAt(pyproject, "tool", "uv") !== undefined;
    const { install, command } = usesUv
      ? await withUv(project, pyproject)
      : withPip(project, pyproject, { requirements, settings, tools });

    const gates: DetectedGate[] = [];
    const mypySettings = settings + (await Promise.all(["mypy.ini", ".mypy.ini"].map(project.text))).join("");
    if (ruff) gates.push({ role: "lint", run: `${command("ruff")} check .` });
    const mypyTarget = /^(?:files|packages) *=/m.test(mypySettings) ? "" : " .";
    if (mypy) gates.push({ role: "types", run: command("mypy") + mypyTarget });
    if (runner === "pytest") gates.push(pytestGate(command("pytest")));
    if (runner === "unittest") gates.push(unittestGate(project, command("unittest")));
    return { install, gates };
  },
};

const settingsFiles = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini"];
const requirementsFile =
  /^(?:requirements(?:[-_](?:dev|tests?))?|(?:dev|test)[-_]requirements|requirements\/(?:base|dev|tests?))\.txt$/;
const testFile = /(?:^|\/)(?:test_\w+|\w+_test|tests?)\.py$/;

async function detectTestRunner(project: Project, settings: string): Promise<"pytest" | "unittest" | null> {
  const tests = project.paths.filter((path) => testFile.test(path));
  if (tests.length === 0) return null;
  if (/pytest/.test(settings) || project.paths.some((path) => /(?:^|\/)(?:conftest\.py|pytest\.ini)$/.test(path))) {
    return "pytest";
  }
  const samples = await Promise.all(tests.slice(0, 10).map((path) => project.text(path)));
  return samples.some((text) => /^(?:async )?def test|\bpytest\b/m.test(text)) || !samples.join().includes("TestCase")
    ? "pytest"
    : "unittest";
}

function pytestGate(run: string): DetectedGate {
  // Only the older `xunit1` format names each test's file.
  const report = '--junitxml="$DIVISI_REPORTS/tests.report" -o junit_family=xunit1';
  return {
    role: "test",
    run,
    report: { format: "junit", command: `${run} ${report} --maxfail=0 --continue-on-collection-errors` },
  };
}

function unittestGate(project: Project, command: string): DetectedGate {
  // unittest's discovery enters only packages, so a plain folder must be named.
  const folder = ["tests", "test"].find(
    (name) => !project.has(`${name}/__init__.py`) && project.paths.some((path) => path.startsWith(`${name}/test`)),
  );
  const suffixed = project.paths.some((path) => path.endsWith("_test.py"));
  const run = `${command} discover${folder ? ` -s ${folder}` : ""}${suffixed ? " -p '*test*.py'" : ""}`;
  return { role: "test", run, report: { format: "unittest", command: `${run} --verbose --buffer 2>&1` } };
}

/** How a Python project is installed, and how a module is then run. */
interface PythonEnvironment {
  install: Detected["install"];
  command(module: string): string;
}

/** Without an environment of the project's own, these tools may belong to another Python. */
const systemCommands: Record<string, string> = { ruff: "ruff", mypy: "mypy --python-executable python3" };
const keyFiles = [
  "**/{pyproject.toml,setup.py,setup.cfg,uv.lock,uv.toml,.python-version}",
  "**/*{requirements,constraints}*.{txt,in}",
  "requirements/**",
];

async function withUv(project: Project, pyproject: unknown): Promise<PythonEnvironment> {
  const lock = await project.text("uv.lock");
  const { extras, groups } = devExtrasAndGroups(pyproject);
  const options = [...extras.map((name) => `--extra ${name}`), ...groups.map((name) => `--group ${name}`)];
  const workspace = valueAt(pyproject, "tool", "uv", "workspace") === undefined ? [] : ["--all-packages"];
  const run = ["uv sync", ...(lock ? ["--locked"] : []), ...workspace, ...options].join(" ");
  const reusable = lock !== "" && !/^source = \{ (?:editable|directory|path) /m.test(lock);
  const declared = `${lock}\n${await project.text("pyproject.toml")}`;
  return {
    install: { run, ...(reusable && { reuse: { keyFiles, folders: [".venv", "~/.local/share/uv"] } }) },
    command: (module: string): string => {
      const installed = module === "unittest" || new RegExp(`["']${module}\\b`).test(declared);
      return `uv run --no-sync ${installed ? "" : `--with ${module} `}python -m ${module}`;
    },
  };
}

function withPip(
  project: Project,
  pyproject: unknown,
  { requirements, settings, tools }: { requirements: string[]; settings: string; tools: string[] },
): PythonEnvironment {
  const { extras, groups } = devExtrasAndGroups(pyproject);
  const dependencies = stringsAt(pyproject, "project", "dependencies");
  // An application often cannot be built, and needs only its dependencies.
  const needsInstalling =
    (dependencies.length > 0 && (valueAt(pyproject, "build-system") !== undefined || project.has("setup.py"))) ||
    /install_requires|ext_modules|^\[tool\.(?:poetry\.dependencies|maturin)\]/m.test(settings);
  const extraDependencies = extras.flatMap((extra) => stringsAt(pyproject, "project", "optional-dependencies", extra));
  const named = [
    ...(needsInstalling ? [] : [...dependencies, ...extraDependencies]),
    ...groups.flatMap((group) => stringsAt(pyproject, "dependency-groups", group)),
  ];
  const packages = [
    ...(needsInstalling ? ["-e", extras.length > 0 ? `.[${extras.join(",")}]` : "."] : []),
    ...named.filter((name) => !name.startsWith("-")),
    ...requirements.flatMap((path) => ["-r", path]),
  ];
  // Gates are fixed for the whole run, but a task may add or remove `.venv`, so they must work with or without it.
  const hasSources = !needsInstalling && project.paths.some((file) => /^src\/.*\.py$/.test(file));
  const variables = `PATH="$PWD/.venv/bin:$PATH"${hasSources ? " PYTHONPATH=src" : ""}`;
  const command = (module: string): string =>
    `${variables} ${(packages.length === 0 && systemCommands[module]) || `python3 -m ${module}`}`;
  // System packages need not be downloaded again.
  const venv = "python3 -m venv --system-site-packages .venv";
  const pip = `.venv/bin/python -m pip install ${[...packages, ...tools].map(shellWord).join(" ")}`;
  const run = packages.length === 0 ? "python3 --version" : `${venv} && ${pip}`;
  const reusable = !needsInstalling && !/^\s*(?:-e|--editable|\.{1,2}(?:[/[]|\s*$)|.*file:)/m.test(settings);
  return { install: { run, ...(reusable && { reuse: { keyFiles, folders: [".venv"] } }) }, command };
}

/** The extras and dependency groups that a developer would install. */
function devExtrasAndGroups(pyproject: unknown): { extras: string[]; groups: string[] } {
  const names = (...table: string[]): string[] =>
    keysAt(pyproject, ...table).filter((name) => /^(?:dev|tests?|testing|lint|typing)$/.test(name));
  return { extras: names("project", "optional-dependencies"), groups: names("dependency-groups") };
}
