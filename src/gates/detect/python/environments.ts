import { keysAt, stringsAt, valueAt } from "../../../util/documents.ts";
import { shellWord } from "../../../util/text.ts";
import type { Detected, Project } from "../detector.ts";

/** How a Python project is installed, and how a module is then run. */
export interface PythonEnvironment {
  install: Detected["install"];
  command(module: string): string;
}

/** Without an environment of the project's own, these tools may belong to another Python. */
const systemCommands: Record<string, string> = { ruff: "ruff", mypy: "mypy --python-executable python3" };
const keyFiles = [
  "**/{pyproject.toml,setup.py,setup.cfg,uv.lock,uv.toml,poetry.lock,poetry.toml,.python-version}",
  "**/*{requirements,constraints}*.{txt,in}",
  "requirements/**",
];

export async function withUv(project: Project, pyproject: unknown): Promise<PythonEnvironment> {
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

export function withPip(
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

export async function withPoetry(project: Project, pyproject: unknown, tools: string[]): Promise<PythonEnvironment> {
  const { extras, groups } = devExtrasAndGroups(pyproject);
  const declared = `${await project.text("poetry.lock")}\n${await project.text("pyproject.toml")}`;
  const missing = tools.filter((tool) => !new RegExp(`^${tool} *=|["']${tool}\\b`, "m").test(declared));
  const poetry = toolCommand("poetry");
  const optional = [...groups, ...keysAt(pyproject, "tool", "poetry", "group").filter(isForDevelopers)];
  const options = [...extras.map((name) => `--extras ${name}`), ...new Set(optional.map((name) => `--with ${name}`))];
  const steps = [
    installTool("poetry"),
    [poetry, "install --no-interaction", ...options].join(" "),
    ...(missing.length > 0 ? [`${poetry} run python -m pip install ${missing.join(" ")}`] : []),
  ];
  return { install: { run: steps.join(" && ") }, command: (module: string) => `${poetry} run python -m ${module}` };
}

/** tox makes its environments in the gate, so set-up has only tox itself to install. */
export const toxInstall: Detected["install"] = {
  run: installTool("tox"),
  reuse: { keyFiles: ["tox.ini"], folders: ["~/.venvs/tox"] },
};

/** Installs a tool in an environment of its own in the home, unless the runner has it. */
export function installTool(name: string): string {
  const venv = `"$HOME/.venvs/${name}"`;
  const install = `python3 -m venv ${venv} && ${venv}/bin/python -m pip install --quiet ${name}`;
  return `{ ${name} --version 2>/dev/null || { ${install}; }; }`;
}

/** Where `installTool` puts it. */
export function toolPath(name: string): string {
  return `$HOME/.venvs/${name}/bin`;
}

export function toolCommand(name: string): string {
  return `PATH="${toolPath(name)}:$PATH" ${name}`;
}

/** The extras and dependency groups that a developer would install. */
function devExtrasAndGroups(pyproject: unknown): { extras: string[]; groups: string[] } {
  const names = (...table: string[]): string[] => keysAt(pyproject, ...table).filter(isForDevelopers);
  return { extras: names("project", "optional-dependencies"), groups: names("dependency-groups") };
}

function isForDevelopers(name: string): boolean {
  return /^(?:dev|tests?|testing|lint|typing)$/.test(name);
}
