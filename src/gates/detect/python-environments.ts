import { keysAt, stringsAt, valueAt } from "../../util/documents.ts";
import { shellWord } from "../../util/text.ts";
import type { Detected, Project } from "./detector.ts";

/** How a Python project is installed, and how a module is then run. */
interface Environment {
  install: Detected["install"];
  command(module: string): string;
}

/** Without an environment of the project's own, these tools may belong to another Python. */
const standalone: Record<string, string> = { ruff: "ruff", mypy: "mypy --python-executable python3" };
const keyFiles = [
  "**/{pyproject.toml,setup.py,setup.cfg,uv.lock,uv.toml,.python-version}",
  "**/*{requirements,constraints}*.{txt,in}",
  "requirements/**",
];

export async function withUv(project: Project, pyproject: unknown): Promise<Environment> {
  const lock = await project.text("uv.lock");
  const { extras, groups } = forDevelopment(pyproject);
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
): Environment {
  const { extras, groups } = forDevelopment(pyproject);
  const dependencies = stringsAt(pyproject, "project", "dependencies");
  // An application often has no way to be built, and needs only what it depends on.
  const needsInstalling =
    (dependencies.length > 0 && (valueAt(pyproject, "build-system") !== undefined || project.has("setup.py"))) ||
    /install_requires|ext_modules|^\[tool\.(?:poetry\.dependencies|maturin)\]/m.test(settings);
  const ofExtras = extras.flatMap((extra) => stringsAt(pyproject, "project", "optional-dependencies", extra));
  const named = [
    ...(needsInstalling ? [] : [...dependencies, ...ofExtras]),
    ...groups.flatMap((group) => stringsAt(pyproject, "dependency-groups", group)),
  ];
  const packages = [
    ...(needsInstalling ? ["-e", extras.length > 0 ? `.[${extras.join(",")}]` : "."] : []),
    ...named.filter((name) => !name.startsWith("-")),
    ...requirements.flatMap((path) => ["-r", path]),
  ];
  // The gates hold for the whole run, in which the environment comes with the first dependency and goes with the last.
  const hasSources = !needsInstalling && project.paths.some((file) => /^src\/.*\.py$/.test(file));
  const variables = `PATH="$PWD/.venv/bin:$PATH"${hasSources ? " PYTHONPATH=src" : ""}`;
  const command = (module: string): string =>
    `${variables} ${(packages.length === 0 && standalone[module]) || `python3 -m ${module}`}`;
  // What the machine already has need not be downloaded.
  const venv = "python3 -m venv --system-site-packages .venv";
  const pip = `.venv/bin/python -m pip install ${[...packages, ...tools].map(shellWord).join(" ")}`;
  const run = packages.length === 0 ? "python3 --version" : `${venv} && ${pip}`;
  const reusable = !needsInstalling && !/^\s*(?:-e|--editable|\.{1,2}(?:[/[]|\s*$)|.*file:)/m.test(settings);
  return { install: { run, ...(reusable && { reuse: { keyFiles, folders: [".venv"] } }) }, command };
}

/** The extras and dependency groups that a developer would install. */
function forDevelopment(pyproject: unknown): { extras: string[]; groups: string[] } {
  const names = (...table: string[]): string[] =>
    keysAt(pyproject, ...table).filter((name) => /^(?:dev|tests?|testing|lint|typing)$/.test(name));
  return { extras: names("project", "optional-dependencies"), groups: names("dependency-groups") };
}
