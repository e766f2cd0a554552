// Takes a step's script apart, and puts what is kept of it together as a command for `sh -c`.
import { shellWord } from "../../../util/text.ts";
import { inFolder, isolated, parseCommands, type ShellCommand } from "../parsers/shell.ts";

/** A piece of a step's script, with all that the workflow put around it. */
export interface Statement {
  script: string;
  /** Relative to the root: empty, or ending in a slash. */
  folder: string;
  /** The values are shell words, already quoted. */
  variables: Record<string, string>;
  /** Folders that come first on PATH, as text for double quotes. */
  path: string[];
  /** A pipeline fails when any of its commands does. */
  pipefail: boolean;
}

const sharesState =
  /^(?:(?:if|for|while|until|case|function|trap|exit|eval|shopt|pushd|read|unset|\{)(?: |$)|set \+|cd -$|(?:source|\.) (?![$~/]|.*\/bin\/activate$)|(?:export )?\w+=\$\()/;

/** One entry for each command or pipeline, or the whole script if its lines depend on each other in other ways. */
export function splitScript(script: string): string[] {
  const commands = parseCommands(script);
  const isEntangled = commands.some(
    ({ words, operator }) =>
      operator === "&" ||
      (words[0] === "export" && words.length > 2) ||
      sharesState.test(words.join(" ")) ||
      words.some((word) => word.startsWith("<<")),
  );
  const unquoted = script.replace(/^[ \t]*#.*|'[^']*'|"[^"]*"|\$\([^()]*\)/gm, "");
  if (isEntangled || /[`()]/.test(unquoted)) return [script];
  const text = (group: ShellCommand[]): string =>
    script.slice(group[0]?.start, group.at(-1)?.end).replace(/ *\\\n\s*/g, " ");
  return groupBy(commands, [";"]).flatMap((line) =>
    line.some(({ operator }) => operator === "||") ? text(line) : groupBy(line, ["&&"]).map(text),
  );
}

function groupBy(commands: ShellCommand[], separators: string[]): ShellCommand[][] {
  const groups: ShellCommand[][] = [[]];
  for (const command of commands) {
    groups.at(-1)?.push(command);
    if (separators.includes(command.operator)) groups.push([]);
  }
  return groups.filter((group) => group.length > 0);
}

/** The variables of a runner that have an equivalent in the sandbox. */
export const runnerVariables: Record<string, string> = {
  GITHUB_WORKSPACE: '"$PWD"',
  RUNNER_TEMP: '"$TMPDIR"',
  RUNNER_OS: "Linux",
  GITHUB_STEP_SUMMARY: "/dev/null",
  GITHUB_OUTPUT: "/dev/null",
  GITHUB_ENV: "/dev/null",
  GITHUB_PATH: "/dev/null",
};

/** A variable's text as a shell word, in which only the folders that expressions stand for are expanded. */
export function variableWord(text: string): string {
  const parts = text.split(/(\$GITHUB_WORKSPACE|\$RUNNER_TEMP)/);
  return parts.map((part, index) => (index % 2 === 1 ? `"${part}"` : part && shellWord(part))).join("") || "''";
}

export function mentions(text: string, variable: string): boolean {
  return new RegExp(`\\$\\{?${variable}\\b`).test(text);
}

/** One command that runs the statements in turn, and stops at the first that fails. */
export function joinStatements(statements: Statement[]): string {
  const groups: [Statement, ...Statement[]][] = [];
  const surroundings = ({ folder, variables, path }: Statement): string => JSON.stringify([folder, variables, path]);
  for (const statement of statements) {
    const last = groups.at(-1);
    if (last && surroundings(last[0]) === surroundings(statement)) last.push(statement);
    else groups.push([statement]);
  }
  const commands = groups.map(wrap);
  return commands.length === 1 ? commands.join("") : commands.map(isolated).join(" && ");
}

function wrap(group: [Statement, ...Statement[]]): string {
  const [{ folder, variables, path }] = group;
  const script = group.map((statement) => forSh(statement)).join(" && ");
  const all = { ...variables };
  if (path.length > 0)
    all.PATH = variables.PATH ? `"${path.join(":")}:"${variables.PATH}` : `"${path.join(":")}:$PATH"`;
  const assignments = Object.entries(all).map(([name, word]) => `${name}=${word}`);
  const fitsInFront =
    parseCommands(script).length === 1 &&
    !script.startsWith("(") &&
    Object.keys(all).every((name) => !mentions(script, name));
  const exported = fitsInFront ? `${assignments.join(" ")} ` : assignments.map((each) => `export ${each} && `).join("");
  const command = inFolder(folder, (assignments.length > 0 ? exported : "") + script);
  const needed = Object.entries(runnerVariables).filter(([name]) => mentions(command, name));
  return needed.length > 0 ? `export ${needed.map((entry) => entry.join("=")).join(" ")} && ${command}` : command;
}

const needsBash =
  /[\n;|#`]|\[\[|[<>]\(|\{[^{}]*(?:,|\.\.)|\$'|\$\{\w+[^\w}]|==|&>|<<|(?<![&>])&(?!&)|^(?:source|time|!|echo -e) /;

/** GitHub runs a script with `bash -e`. A plain command means the same to `sh`, and reads better bare. */
function forSh({ script, pipefail }: Statement): string {
  if (!needsBash.test(script.replace(/'[^']*'|"[^"$`\\]*"/g, ""))) return script;
  const hasPipe = parseCommands(script).some(({ operator }) => operator === "|");
  return `bash -e${pipefail && hasPipe ? " -o pipefail" : ""} -c ${shellWord(script)}`;
}
