// Says what one statement of a workflow's script does, from all the commands that it leads to.
import { compact } from "../../../util/lists.ts";
import { commandsRun } from "../commands.ts";
import type { DetectedGate, Project } from "../detector.ts";
import { detectors } from "../ecosystems/index.ts";
import { inFolder, parseCommands, programAndArgs } from "../parsers/shell.ts";
import { chosenEnvironments, readTox, toxCommands } from "../python/tox.ts";
import {
  comparesTree,
  coreLine,
  type InstallRule,
  installRuleFor,
  type Obstacle,
  obstacles,
  onlyFormats,
  plumbing,
  preparation,
  type Role,
  taskName,
  taskRoles,
  toolRoles,
} from "./commands.ts";
import { joinStatements, type Statement } from "./script.ts";

export interface Meaning {
  kind: "plumbing" | "preparation" | "install" | "check";
  role: Role;
  /** The script, target or task that it names. */
  task: string | undefined;
  /** The `coreLine` of each of its own commands. */
  own: string[];
  /** The same for every command that it leads to, its own included. */
  lines: string[];
  /** The first word of each of those, and of each launcher. */
  programs: string[];
  /** The commands that do its work, with their folders, to compare it with another. */
  work: { key: string; mayFail: boolean }[];
  installs: InstallRule[];
  obstacle: Obstacle | undefined;
  /** It checks something only if a comparison with the commit follows. */
  onlyFormats: boolean;
}

export async function meaningOf(statement: Statement, root: Project, project: Project): Promise<Meaning> {
  const { script, folder } = statement;
  // Maven's and Gradle's wrappers count as the tools that they start.
  const text = async (path: string): Promise<string> => (/(?:^|\/)(?:mvn|gradle)w$/.test(path) ? "" : root.text(path));
  const reached = await commandsRun(inFolder(folder, script), { ...root, text });
  const own = parseCommands(script).map(({ words }) => coreLine(words));
  const inTox = await toxLines(own, joinStatements([statement]), project);
  const lines = [...reached.map(({ words }) => coreLine(words)), ...inTox];
  const leaves = reached.filter(({ isCall, words }) => !isCall && !isIdle(coreLine(words), project));
  const doing = leaves.map(({ words }) => coreLine(words));
  const installs = compact(doing.map(installRuleFor));
  const [, file] =
    /^[\w./-]*\/([\w-]+)(?:\.\w+)?(?: |$)/.exec(script.replace(/^\S*(?:bin\/|(?:mvn|gradle)w)/, "")) ?? [];
  const task = file ?? own.filter((line) => !plumbing.test(line)).map(taskName)[0];
  const works = doing.filter((line) => !preparation.test(line) && !installRuleFor(line));
  const byName = taskRoles.find(([, pattern]) => pattern.test(task ?? ""))?.[0];
  // As in `python setup.py test`, or a `setup-and-test.sh`.
  const named = byName === "install" && works.some((line) => roleOfTool(line) === "test") ? undefined : byName;

  const kind =
    named === "install" && (file || task !== "install") && doing.length > 0
      ? "install"
      : kindOf(script, doing, named === "install");
  const tools = toolRoles.flatMap(([role]) =>
    [...works, ...inTox].some((line) => roleOfTool(line) === role) ? role : [],
  );
  const runsTests =
    kind === "check" &&
    (tools.includes("test") || (!tools.includes("doctest") && (await findReport(statement, project)) !== undefined));
  // A script with another name that runs several kinds of tool, such as `check`, keeps that name.
  const fromTools = task && new Set(tools).size > 1 ? undefined : tools[0];
  const role =
    runsTests && named !== "types" ? "test" : ((named === "install" ? undefined : named) ?? fromTools ?? "other");
  return {
    kind,
    role,
    task,
    own,
    lines,
    programs: reached.flatMap(({ words }) =>
      compact([words.find((word) => !/^\w+=/.test(word))?.replace(/.*\//, ""), programAndArgs(words)[0]]),
    ),
    work: leaves.map(({ words, folder, mayFail }) => ({ key: JSON.stringify([folder, words]), mayFail })),
    installs,
    onlyFormats: works.length > 0 && works.every((line) => onlyFormats.test(line)) && !/[|>]/.test(script),
    obstacle:
      obstacles.find(({ pattern }) => lines.some((line) => pattern.test(line))) ??
      (await docsObstacle(role, lines, root)),
  };
}

/** `doing` holds the commands that do more than print. */
function kindOf(script: string, doing: string[], isNamedInstall: boolean): Meaning["kind"] {
  if (comparesTree.test(script) && /--exit-code|--quiet|\bexit\b|\btest\b|\[/.test(script)) return "check";
  const installs = doing.some(installRuleFor);
  const works = doing.filter((line) => !preparation.test(line) && !installRuleFor(line));
  // As in `if [ -f requirements.txt ]; then pip install -r requirements.txt; fi`.
  const onlyDecides = works.every((line) => /^(?:\[\[?|test|for|export|source|\.|grep|sed|cut|tr|jq) /.test(line));
  if (installs) return onlyDecides || isNamedInstall ? "install" : "check";
  if (onlyDecides && /GITHUB_(?:ENV|OUTPUT|PATH)/.test(script)) return "plumbing";
  if (works.length > 0 && !(onlyDecides && script.startsWith("if "))) return "check";
  return doing.some((line) => preparation.test(line)) || writesFile.test(script) ? "preparation" : "plumbing";
}

export const writesFile = /(?<![\d>])>>? *(?!>|&|["']?\$\{?GITHUB_|\/dev\/)[^\s>]/;

/** `npm run build --if-present` is idle when it leads to no script. */
function isIdle(line: string, project: Project): boolean {
  return plumbing.test(line) || (/^p?npm .*--if-present/.test(line) && project.has("package.json"));
}

function roleOfTool(line: string): Role | undefined {
  const direct = line.replace(/^(?:pnpm|yarn) (?:run )?/, "");
  return toolRoles.find(([, pattern]) => pattern.test(direct))?.[0];
}

async function toxLines(own: string[], command: string, project: Project): Promise<string[]> {
  const calls = own.filter((line) => /^tox\b/.test(line));
  const tox = calls.length > 0 && (await readTox(project));
  if (!tox) return [];
  const scripts = calls.flatMap((line) => toxCommands(tox, chosenEnvironments(line.split(" "), command)));
  return scripts
    .flatMap((text) => parseCommands(text.replace(/^\{env_?python\}/, "python")))
    .map(({ words }) => coreLine(words));
}

/** A gate's network does not allow what these settings ask for. */
async function docsObstacle(role: Role, lines: string[], root: Project): Promise<Obstacle | undefined> {
  const files = role === "docs" && !lines.some((line) => line.startsWith("cargo ")) ? docsSettings : [];
  return /intersphinx_mapping|objects\.inv/.test((await Promise.all(files.map(root.text))).join())
    ? { kind: "checks", reason: "the documentation's build downloads other projects' indexes" }
    : undefined;
}

const docsSettings = ["docs/conf.py", "docs/source/conf.py", "doc/conf.py", "doc/source/conf.py", "mkdocs.yml"];

/** Asks each detector how to get results for each test from the statement, which runs in `project`. */
export async function findReport({ script }: Statement, project: Project): Promise<DetectedGate["report"]> {
  for (const detector of detectors) {
    const report = await detector.report?.(script, project);
    if (report) return report;
  }
  return undefined;
}
