import { parseToml, valueAt } from "../../../util/documents.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { withPip, withUv } from "../python-environments.ts";

export const python: Detector = {
  name: "python",
  // A folder of tests is a project too: many small ones have no manifest.
  manifest:
    /^(?:pyproject\.toml|setup\.py|setup\.cfg|requirements\.txt|pytest\.ini|tox\.ini|(?:tests?\/.*)?test_\w+\.py|\w+_test\.py)$/,
  standsAlone: /^uv\.lock$/,
  async detect(project: Project): Promise<Detected> {
    if (!project.paths.some((path) => path.endsWith(".py"))) return { gates: [] };
    const requirements = project.paths.filter((path) => requirementsFile.test(path));
    const texts = await Promise.all([...settingsFiles, ...requirements].map((path) => project.text(path)));
    const settings = texts.join("\n");
    const pyproject = await parseToml(await project.text("pyproject.toml"));
    const runner = await testRunnerOf(project, settings);
    const ruff = project.has("ruff.toml", ".ruff.toml") || /^\[tool\.ruff/m.test(settings);
    const mypy = project.has("mypy.ini", ".mypy.ini") || /^\[(?:tool\.)?mypy\]/m.test(settings);
    const tools = [runner === "pytest" && "pytest", ruff && "ruff", mypy && "mypy"].filter((tool) => tool !== false);
    const usesUv = project.has("uv.lock") || valueAt(pyproject, "tool", "uv") !== undefined;
    const { install, command } = usesUv
      ? await withUv(project, pyproject)
      : withPip(project, pyproject, { requirements, settings, tools });

    const gates: DetectedGate[] = [];
    const mypySettings = settings + (await project.text("mypy.ini")) + (await project.text(".mypy.ini"));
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

async function testRunnerOf(project: Project, settings: string): Promise<"pytest" | "unittest" | null> {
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
  // Only the older family of JUnit names each test's file.
  const report = '--junitxml="$DIVISI_REPORTS/tests.report" -o junit_family=xunit1';
  return {
    role: "test",
    run,
    report: { format: "junit", command: `${run} ${report} --maxfail=0 --continue-on-collection-errors` },
  };
}

function unittestGate(project: Project, command: string): DetectedGate {
  // Discovery enters only packages.
  const folder = ["tests", "test"].find(
    (name) => !project.has(`${name}/__init__.py`) && project.paths.some((path) => path.startsWith(`${name}/test`)),
  );
  const suffixed = project.paths.some((path) => path.endsWith("_test.py"));
  const run = `${command} discover${folder ? ` -s ${folder}` : ""}${suffixed ? " -p '*test*.py'" : ""}`;
  return { role: "test", run, report: { format: "unittest", command: `${run} --verbose --buffer 2>&1` } };
}
