// A runner's Python is the job's own to fill. The sandbox's is read-only, and may be another version.
import { sha256 } from "../../../util/digest.ts";
import { unique } from "../../../util/lists.ts";
import type { Project } from "../detector.ts";
import { appendArguments, parseCommands } from "../parsers/shell.ts";
import { chosenEnvironments, readTox } from "../python/tox.ts";
import { coreLine } from "./commands.ts";
import type { Statement } from "./script.ts";

/** Whether a job's commands so far install into the system's Python. */
export function needsVirtualEnv(lines: string[]): boolean {
  const has = (pattern: RegExp): boolean => lines.some((line) => pattern.test(line));
  if (has(/^(?:venv|virtualenv) /)) return false;
  const isPip = has(/^(?:pip[\d.]*(?: -\S+)* install|pip-sync|python[\d.]* setup\.py (?:install|develop))\b/);
  return isPip || (has(/^uv pip (?:install|sync)\b/) && !has(/^uv (?:venv|sync)\b/));
}

/**
 * The command that makes a job's environment, and what puts it to use. It is in the home, where linters do not find it,
 * and jobs that install the same things share it. With `isShared` it is `.venv`, as for the manifest's gates.
 */
export function virtualEnvFor(scripts: string[], isShared: boolean): Pick<Statement, "script" | "path" | "variables"> {
  const installs = scripts.flatMap((script) => script.split("\n")).filter((line) => /install|make |\.sh\b/.test(line));
  const venv = isShared ? "$GITHUB_WORKSPACE/.venv" : `$HOME/.venvs/${sha256(installs.join("\n")).slice(0, 6)}`;
  return {
    script: isShared ? "python3 -m venv --system-site-packages .venv" : `python3 -m venv "${venv}"`,
    path: [`${venv}/bin`],
    // Not for every job: Poetry would install the project over itself.
    variables: scripts.some((script) => /\buv pip\b/.test(script)) ? { VIRTUAL_ENV: `"${venv}"` } : {},
  };
}

/** The script, made to use the Python that is first on PATH. The version that it named is a toolchain pin. */
export function withPythonOnPath(script: string): string {
  return script
    .replace(/^curl .*(?:python-(poetry)|\/(uv)\/\S*install).*\|.*/gm, "pip install $1$2")
    .replace(/^(?:python3? -m )?pipx install\b(?: --python[ =]\S+)?/gm, "pip install")
    .replace(/^pipx inject \S+/gm, "pip install")
    .replace(/^pipx run\b/gm, "pip install --quiet pipx && pipx run")
    .replace(/^(.*\bpip3? install\b.*?) --(?:user|system)(?= |$)/gm, "$1")
    .replace(/^(uvx?\b.*?) (?:--python|-p)[ =]["']?\d[\d.]*["']?(?= |$)/gm, "$1");
}

/** `uv run` installs as it goes. This does only that, for set-up. */
export function uvInstallFor(script: string): string | undefined {
  const [command, ...others] = parseCommands(script);
  const options =
    /^uv run(?: --(?:(?:only-|no-)?group|extra|package) [\w.-]+| --(?:locked|frozen|dev|all-[a-z]+|no-dev|no-default-groups|\w+=[\w.-]+))*(?= \w)/;
  const [start] = (others.length === 0 && options.exec(command?.words.join(" ") ?? "")) || [];
  return start && `${start.replace("run", "sync")} --inexact`;
}

const interpreterOnly = /^(?:py)?3\.?\d+$/;

/**
 * The tox commands that stand for one in a workflow. Without `-e`, tox runs its whole list, of which a plugin or the
 * lack of other interpreters leaves CI one Python's share. Where it makes no difference, `py` replaces `py312`.
 */
export async function toxCalls(
  { script, variables }: Statement,
  python: string | undefined,
  project: Project,
): Promise<string[]> {
  const [command, ...others] = parseCommands(script);
  const line = coreLine(command?.words ?? []);
  const tox =
    others.length === 0 && /^tox\b(?!.* (?:-[fml]|--version|list|config)\b)/.test(line) && (await readTox(project));
  if (!tox) return [script];
  const settings = (await project.text("tox.ini")).replaceAll("\r", "");
  const dependsOnName = /^\s+!?py[\w{},.!-]+: /m.test(settings);
  const portable = (name: string): string => (interpreterOnly.test(name) && !dependsOnName ? "py" : name);
  const withEnvironment = (name: string): string =>
    / -- /.test(script) ? script.replace(" -- ", ` -e ${name} -- `) : appendArguments(script, () => `-e ${name}`);

  const [named, ...more] = chosenEnvironments(line.split(" "), script);
  if (named) return [more.length > 0 ? script : script.replace(`-e ${named}`, () => `-e ${portable(named)}`)];
  const variable = variables.TOXENV ?? variables.TOX_ENV;
  if (variable) return [withEnvironment(portable(variable))];

  // The sections of tox-gh-actions and tox-gh, with lines such as `3.12: py312, lint`.
  const shares = [
    ...(/^\[gh(?:-actions)?\]\n(?:(?!\[).*\n?)*/m.exec(settings)?.[0] ?? "").matchAll(/^\s+(\S+) *[:=] *(.+)/gm),
  ];
  const namesIn = (list: string): string[] => list.split(/[, ]+/).filter((name) => /^[\w.-]+$/.test(name));
  const listed =
    shares.length > 0
      ? shares.map(([, , list]) => list).join()
      : (/^env_?list *=(.*(?:\n[ \t].*)*)/m.exec(settings)?.[1] ?? "");
  const own = namesIn(shares.find(([, version]) => version === python)?.[2] ?? "").find((name) =>
    interpreterOnly.test(name),
  );
  const checks = namesIn(listed.replace(/\s+/g, " ")).filter(
    (name) => tox.named.has(name) && !/^(?:py|\d)|cov|clean|report/.test(name),
  );
  return unique([portable(own ?? "py"), ...checks]).map(withEnvironment);
}
