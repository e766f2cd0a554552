import { parseToml, valueAt } from "../../../util/documents.ts";
import { shellWord } from "../../../util/text.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import type { Invocation } from "../invocations.ts";
import { toolCommand, toxInstall, withPip, withPoetry, withUv } from "../python/environments.ts";
import { pythonReport } from "../python/reports.ts";
import { findPythonInvocations, taskCalls } from "../python/tasks.ts";
import { readTox, type Tox, toxCommands } from "../python/tox.ts";

export const python: Detector = {
  name: "python",
  // A folder of tests is a project too: many small ones have no manifest.
  manifest:
    /^(?:pyproject\.toml|setup\.py|setup\.cfg|requirements\.txt|pytest\.ini|tox\.(?:ini|toml)|(?:tests?\/.*)?test_\w+\.py|\w+_test\.py)$/,
  standalone: /^(?:uv|poetry)\.lock$/,
  async detect(project: Project): Promise<Detected> {
    if (!project.paths.some((path) => path.endsWith(".py"))) return { gates: [] };
    const pyproject = parseToml(await project.text("pyproject.toml"));
    const usesUv = project.has("uv.lock") || valueAt(pyproject, "tool", "uv") !== undefined;
    const usesPoetry = project.has("poetry.lock") || valueAt(pyproject, "tool", "poetry") !== undefined;
    const tox = usesUv || usesPoetry ? null : await readTox(project);
    if (tox && toxCommands(tox, ["py"]).some((line) => /test/.test(line))) return detectTox(project, tox);

    const requirements = project.paths.filter((path) => requirementsFile.test(path));
    const texts = await Promise.all([...settingsFiles, ...requirements].map((path) => project.text(path)));
    const settings = texts.join("\n");
    const runner = await detectTestRunner(project, settings);
    const checks = await detectChecks(project, pyproject);
    const tools = [...(runner === "pytest" ? [runner] : []), ...checks.map(({ program }) => program)];
    const { install, command } = usesUv
      ? await withUv(project, pyproject)
      : usesPoetry
        ? await withPoetry(project, pyproject, tools)
        : withPip(project, pyproject, { requirements, settings, tools });

    const gates = checks.map(
      ({ program, args }): DetectedGate => ({
        role: program === "mypy" ? "types" : "lint",
        run: [command(program), ...args.map(shellWord)].join(" "),
      }),
    );
    if (runner) gates.push(await testGate(command(runner) + (runner === "unittest" ? discover(project) : ""), project));
    return { install, gates };
  },
  report: pythonReport,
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

async function testGate(run: string, project: Project): Promise<DetectedGate> {
  return { role: "test", run, report: await pythonReport(run, project) };
}

function discover(project: Project): string {
  // unittest's discovery enters only packages, so a plain folder must be named.
  const folder = ["tests", "test"].find(
    (name) => !project.has(`${name}/__init__.py`) && project.paths.some((path) => path.startsWith(`${name}/test`)),
  );
  const suffixed = project.paths.some((path) => path.endsWith("_test.py"));
  return ` discover${folder ? ` -s ${folder}` : ""}${suffixed ? " -p '*test*.py'" : ""}`;
}

const taskNames = {
  lint: ["lint", "style", "ruff", "flake8"],
  types: ["typecheck", "typing", "types", "type", "mypy"],
};

/** Ruff and mypy as the project's own tasks run them. Settings alone may be only for an editor, and never have passed. */
async function detectChecks(project: Project, pyproject: unknown): Promise<Invocation[]> {
  const names = [...taskNames.lint, ...taskNames.types, "type-check", "check"];
  const callers = names.flatMap((name) => [`make ${name}`, `just ${name}`, `tox -e ${name}`, `scripts/${name}.sh`]);
  const calls = await findPythonInvocations([...callers, ...taskCalls(pyproject, names)].join("\n"), project);
  const usable = calls
    .map((call) => ({ ...call, args: call.args.filter((word) => word !== "{posargs}") }))
    .filter(({ args }) => !args.some((word) => /[${`*<>]|^--fix/.test(word)));
  const ruff = usable.find(({ program, args }) => program === "ruff" && args[0] === "check");
  return [ruff, usable.find(({ program }) => program === "mypy")].filter((call) => call !== undefined);
}

async function detectTox(project: Project, tox: Tox): Promise<Detected> {
  const run = (environment: string): string => `${toolCommand("tox")} -e ${environment}`;
  // One that names its own Python may not find it, and pre-commit has a gate already.
  const canRun = (name: string): boolean =>
    tox.named.get(name)?.keys.some((key) => /^base_?python$/.test(key)) === false &&
    toxCommands(tox, [name]).some((line) => /\b(?:ruff|flake8|mypy|pylint)\b/.test(line)) &&
    !toxCommands(tox, [name]).some((line) => /\b(?:pre.commit|prek)\b/.test(line));
  const checks = (["lint", "types"] as const).flatMap((role): DetectedGate[] => {
    const name = taskNames[role].find(canRun);
    return name ? [{ role, run: run(name) }] : [];
  });
  return { install: toxInstall, gates: [...checks, await testGate(run("py"), project)] };
}
