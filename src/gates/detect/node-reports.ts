import { nodeReporter, workspaceReport } from "../reports/collect.ts";
import type { DetectedGate } from "./detector.ts";
import type { PackageJson } from "./parsers/package-json.ts";
import { parseScriptCall, type ScriptCall } from "./parsers/package-json.ts";
import { parseCommands, programAndArgs } from "./parsers/shell.ts";

type ReportCommand = NonNullable<DetectedGate["report"]>;

const maxCallDepth = 5;

/** The command that makes a known test runner write a report. Undefined for an unknown runner. */
export function reportCommand(
  command: string,
  root: PackageJson,
  workspaces: PackageJson[],
): ReportCommand | undefined {
  const ends = lastCommands(command, root, workspaces, 0);
  const [first] = ends;
  const request = first && reportArguments(first);
  // Arguments reach only the last command of a script, and every workspace gets the same ones.
  if (request && ends.every((end) => reportArguments(end)?.args === request.args && end.dashes === first.dashes)) {
    const { args, ...report } = request;
    return { ...report, command: `${command}${" --".repeat(first.dashes)} ${args}` };
  }
  return nodeReportCommand(command, allCommands(command, root, workspaces, 0));
}

interface LastCommand {
  words: string[];
  /** How many `--` an argument needs to reach this command. Each npm call consumes one. */
  dashes: number;
  inWorkspace: boolean;
}

function lastCommands(script: string, own: PackageJson, workspaces: PackageJson[], depth: number): LastCommand[] {
  const words = parseCommands(script).at(-1)?.words ?? [];
  const call = parseScriptCall(words);
  if (!call || depth > maxCallDepth) return [{ words, dashes: 0, inWorkspace: false }];
  const dashes = call.manager === "npm" && !words.includes("--") ? 1 : 0;
  const called = scriptsCalled(call, own, workspaces);
  if (called.length === 0) return [{ words: call.names, dashes: 0, inWorkspace: false }];
  return called
    .flatMap(({ text, owner }) => lastCommands(text, owner, [], depth + 1))
    .map((end) => ({ ...end, dashes: end.dashes + dashes, inWorkspace: end.inWorkspace || call.inWorkspaces }));
}

function allCommands(script: string, own: PackageJson, workspaces: PackageJson[], depth: number): string[][] {
  return parseCommands(script).flatMap(({ words }) => {
    const call = parseScriptCall(words);
    if (!call || depth > maxCallDepth) return [words];
    return scriptsCalled(call, own, workspaces).flatMap(({ text, owner }) =>
      allCommands(text, owner, owner === own ? workspaces : [], depth + 1),
    );
  });
}

function scriptsCalled(
  call: ScriptCall,
  own: PackageJson,
  workspaces: PackageJson[],
): { text: string; owner: PackageJson }[] {
  return (call.inWorkspaces ? workspaces : [own]).flatMap((owner) =>
    call.names.flatMap((name) => (owner.scripts[name] ? [{ text: owner.scripts[name], owner }] : [])),
  );
}

function reportArguments({
  words,
  inWorkspace,
}: LastCommand): (Omit<ReportCommand, "command"> & { args: string }) | undefined {
  const [program, subcommand] = programAndArgs(words);
  const file = inWorkspace ? workspaceReport : '"$DIVISI_REPORTS/tests.report"';
  const files = inWorkspace ? { files: `**/${workspaceReport}` } : {};
  const sets = (flag: string): boolean => words.some((word) => word.startsWith(flag));
  const noBail = sets("--bail") ? "" : " --bail=0";
  if (words.includes("--") || sets("--outputFile") || sets("--reporter-outfile")) return undefined;
  if (program === "vitest") {
    const args = `${sets("--reporter") ? "" : "--reporter=default "}--reporter=json --outputFile.json=${file}${noBail}`;
    return { format: "jest-json", ...files, args };
  }
  if (program === "jest" || (program === "react-scripts" && subcommand === "test")) {
    return { format: "jest-json", ...files, args: `--json --testLocationInResults --outputFile=${file}${noBail}` };
  }
  if (program === "bun" && subcommand === "test") {
    return { format: "junit", ...files, args: `--reporter=junit --reporter-outfile=${file}` };
  }
  // Mocha has one reporter at a time, and people can read TAP.
  return program === "mocha" && !inWorkspace ? { format: "tap", args: "--reporter=tap --no-bail" } : undefined;
}

/** Uses `NODE_OPTIONS`, since Node reads any argument after a test file as another file. */
function nodeReportCommand(command: string, commands: string[][]): ReportCommand | undefined {
  const runs = commands.filter((words) => /^(?:node|tsx)$/.test(programAndArgs(words)[0] ?? ""));
  if (!runs.some((words) => words.some((word) => /test|spec/.test(word)))) return undefined;
  const count = (words: string[], flag: RegExp): number => words.filter((word) => flag.test(word)).length;
  // Node wants a destination for each reporter, once there are two.
  const extras = runs.map((words) => {
    if (count(words, /^--test-reporter(?:=|$)/) === 0) return ` --test-reporter=spec ${toStdout}`;
    return count(words, /^--test-reporter-destination/) === 0 ? ` ${toStdout}` : "";
  });
  if (new Set(extras).size > 1) return undefined;
  const options = `--test-reporter=\\"$DIVISI_REPORTS/${nodeReporter}\\" ${toStdout}${extras[0]}`;
  return { format: "jest-json", command: `NODE_OPTIONS="$NODE_OPTIONS ${options}" ${command}` };
}

const toStdout = "--test-reporter-destination=stdout";
