import { posix } from "node:path";
import { shellWord } from "../../../util/text.ts";
import type { DetectedGate, Project } from "../detector.ts";
import { type Invocation, optionValues, withArguments } from "../invocations.ts";
import { findPythonInvocations } from "./tasks.ts";
import { passingOn, readTox } from "./tox.ts";

type Report = DetectedGate["report"];

export async function pythonReport(script: string, project: Project): Promise<Report> {
  const calls = await findPythonInvocations(script, project);
  const pytest = calls.filter(({ program }) => /^py\.?test$/.test(program));
  return pytest.length > 0 ? pytestReport(script, project, pytest, calls) : unittestReport(script, calls);
}

/** Only the older `xunit1` format names each test's file. */
const pytestOptions = "-o junit_family=xunit1 --maxfail=0 --continue-on-collection-errors";

async function pytestReport(
  script: string,
  project: Project,
  pytest: Invocation[],
  all: Invocation[],
): Promise<Report> {
  const files = ["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"];
  const settings = [script, ...(await Promise.all(files.map(project.text)))];
  // Without that plugin, pytest refuses the option.
  if (settings.some((text) => text.includes("no:junitxml"))) return undefined;

  // A command line overrides the variable below, and the script may go on to use the file that it names.
  const [own] = pytest.flatMap(({ args }) => optionValues(args, "--junitxml", "--junit-xml"));
  const glob = own && posix.basename(own.replaceAll("{/}", "/")).replace(/\$?\{[^}]*\}+|\$\w+|\$\(.*\)/g, "*");
  const takesArguments = ({ index, args }: Invocation): boolean => index !== null && !args.includes("--");
  const command = withArguments(script, pytest.filter(takesArguments), ({ index }) =>
    own ? pytestOptions : `--junitxml="$DIVISI_REPORTS/pytest-${index}.report" ${pytestOptions}`,
  );
  const report = { format: "junit", ...(glob && { files: `**/${glob}` }) } as const;
  if (pytest.every(takesArguments)) return { ...report, command };

  // pytest itself expands the variables in this path, so each environment of tox or nox gets a file of its own.
  const environment = all.some(({ program }) => program === "nox") ? "$NOX_CURRENT_SESSION" : "$TOX_ENV_NAME";
  const path = own ? "" : `--junitxml='$DIVISI_REPORTS/pytest-\\${environment}.report' `;
  const tox = all.some(({ program }) => program === "tox") ? await readTox(project) : null;
  const variables = Object.entries(tox ? passingOn(tox, "PYTEST_ADDOPTS") : {});
  const exports = [
    `PYTEST_ADDOPTS="\${PYTEST_ADDOPTS:-} ${path}${pytestOptions}"`,
    ...variables.map(([name, value]) => `${name}=${shellWord(value)}`),
  ];
  return { ...report, command: `export ${exports.join(" ")} && ${command}` };
}

/** unittest has no report but its verbose output, and no variable that asks for it. */
function unittestReport(script: string, calls: Invocation[]): Report {
  const unittest = calls.filter(({ program }) => program === "unittest");
  const isQuiet = ({ args }: Invocation): boolean => !args.includes("-v") && !args.includes("--verbose");
  const hidden = unittest.filter((call) => call.index === null && isQuiet(call));
  const tox = calls.filter(({ program, args, index }) => program === "tox" && index !== null && !args.includes("--"));
  const toxCanAsk = tox.length > 0 && hidden.every(({ args }) => args.includes("{posargs}"));
  if (unittest.length === 0 || (hidden.length > 0 && !toxCanAsk)) return undefined;

  const asked = [...unittest.filter(isQuiet), ...(hidden.length > 0 ? tox : [])];
  const command = withArguments(script, asked, ({ program }) => (program === "tox" ? "-- --verbose" : "--verbose"));
  // Unbuffered, what a test prints cannot land in the middle of another test's name.
  return { format: "unittest", command: `exec 2>&1 && export PYTHONUNBUFFERED=1 && ${command}` };
}
