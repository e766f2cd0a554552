import { keysAt, parseToml, valueAt } from "../../../util/documents.ts";
import type { Project } from "../detector.ts";
import { findInvocations, type Invocation } from "../invocations.ts";
import { chosenEnvironments, readTox, toxCommands } from "./tox.ts";

const programs = /^(?:pytest|py\.test|unittest|ruff|mypy|tox|nox|poe|task|pdm|hatch|just)$/;

/** The calls of Python's checking tools that a script leads to, also through its task runners. */
export async function findPythonInvocations(script: string, project: Project): Promise<Invocation[]> {
  const [tox, noxfile, justfile, pyproject] = await Promise.all([
    readTox(project),
    project.text("noxfile.py"),
    project.text(["justfile", "Justfile", ".justfile"].find((name) => project.has(name)) ?? ""),
    project.text("pyproject.toml").then(parseToml),
  ]);
  const calls = await findInvocations(script, project, programs, (call) => {
    const { program, args } = call;
    if (onlyPrepares(call)) return [];
    if (program === "tox") return tox ? toxCommands(tox, chosenEnvironments(args, script)) : [];
    if (program === "nox") return noxCommands(noxfile, args);
    if (program === "just") return justCommands(justfile, args);
    if (program === "hatch" && args[0] === "test") return ["pytest"];
    return Object.hasOwn(taskTables, program) ? taskCommands(pyproject, program, args) : [];
  });
  return calls.filter((call) => !onlyPrepares(call));
}

function onlyPrepares({ program, args }: Invocation): boolean {
  const option = /^--(?:version|help|collect-only|co|notest|install-only|list\S*|showconfig)$/;
  const toxListing = /^(?:-[la]v?|l|list|c|config|d|devenv|e|exec|de|depends)$/;
  return args.some((word) => option.test(word)) || (program === "tox" && toxListing.test(args[0] ?? ""));
}

/** Where pyproject.toml holds each runner's tasks. `*` is any of Hatch's environments. */
const taskTables: Record<string, string[]> = {
  poe: ["poe", "tasks"],
  task: ["taskipy", "tasks"],
  pdm: ["pdm", "scripts"],
  hatch: ["hatch", "envs", "*", "scripts"],
};

/** A call of each task that pyproject.toml defines under one of these names. */
export function taskCalls(pyproject: unknown, names: string[]): string[] {
  return Object.keys(taskTables).flatMap((runner) =>
    names.filter((name) => tasksNamed(pyproject, runner, name).length > 0).map((name) => `${runner} run ${name}`),
  );
}

function tasksNamed(pyproject: unknown, runner: string, name: string): unknown[] {
  const tables = (taskTables[runner] ?? []).reduce(
    (outer, key) => outer.flatMap((table) => (key === "*" ? keysAt(table) : [key]).map((each) => valueAt(table, each))),
    [valueAt(pyproject, "tool")],
  );
  return tables.flatMap((table) => valueAt(table, name) ?? []);
}

function taskCommands(pyproject: unknown, runner: string, args: string[]): string[] {
  const runsPrograms = runner === "pdm" || runner === "hatch";
  if (runsPrograms && !args.includes("run")) return [];
  const words = args.slice(args.indexOf("run") + 1);
  const start = words.findIndex((word) => !/^[-+]/.test(word));
  const name = words[start]?.split(":").at(-1) ?? "";
  const steps = (task: unknown): string[] => {
    if (Array.isArray(task)) return task.flatMap(steps);
    if (typeof task === "string") return [task];
    const command = valueAt(task, "cmd");
    if (Array.isArray(command)) return [command.join(" ")];
    return ["cmd", "shell", "ref", "sequence", "composite"].flatMap((key) => steps(valueAt(task, key) ?? []));
  };
  const own = steps(tasksNamed(pyproject, runner, name));
  if (own.length === 0) return runsPrograms ? [[name, ...words.slice(start + 1)].join(" ")] : [];
  // A step may be the name of another task.
  return own.map((step) => {
    const [first = ""] = step.split(" ");
    return first !== name && tasksNamed(pyproject, runner, first).length > 0 ? `${runner} run ${step}` : step;
  });
}

/** A noxfile is a program, so this only sees whether a chosen session names pytest. */
function noxCommands(noxfile: string, args: string[]): string[] {
  const chosen = args.some((word) => /^(?:-[se]|--sessions?)(?:=|$)/.test(word)) ? args : null;
  const names = chosen?.map((word) => word.replace(/^--\w+=|-(?:pypy)?\d.*|\(.*/g, ""));
  const sessions = noxfile.split(/^(?=@(?:nox\.)?session)/m).filter((part) => part.startsWith("@"));
  const isChosen = (session: string): boolean =>
    !names || names.includes(/\bname=["']([^"']+)|^def (\w+)/m.exec(session)?.slice(1).join("") ?? "");
  return sessions.some((session) => isChosen(session) && /["']pytest["']/.test(session)) ? ["pytest"] : [];
}

function justCommands(justfile: string, args: string[]): string[] {
  return [...justfile.matchAll(/^@?([\w-]+)[^:\n]*:(?!=)(.*)\r?\n((?:[ \t].*\r?\n?)*)/gm)]
    .filter(([, name = ""]) => args.includes(name))
    .flatMap(([, , needs, body = ""]) => [`just ${needs}`, body.replace(/^\s*[@-]+/gm, "")]);
}
