import { nodeReporter, workspaceReport } from "../reports/collect.ts";
import type { DetectedGate } from "./detector.ts";
import type { PackageJson } from "./parsers/package-json.ts";
import { type ScriptCall, scriptCallOf } from "./parsers/package-json.ts";
import { commandsIn, programOf } from "./parsers/shell.ts";

type ReportRequest = NonNullable<DetectedGate["report"]>;

const maxCallDepth = 5;

/** How to ask the test runner behind a command for a report, when it is one that we know. */
export function askForReport(command: string, root: PackageJson, members: PackageJson[]): ReportRequest | undefined {
  const ends = lastCommands(command, root, members, 0);
  const [first] = ends;
  const asked = first && argumentsFor(first);
  // Arguments reach only the last command of a script, and every workspace gets the same ones.
  if (asked && ends.every((end) => argumentsFor(end)?.args === asked.args && end.dashes === first.dashes)) {
    const { args, ...report } = asked;
    return { ...report, command: `${command}${" --".repeat(first.dashes)} ${args}` };
  }
  return askNode(command, allCommands(command, root, members, 0));
}

interface LastCommand {
  words: string[];
  /** How many `--` carry an argument this far. npm takes one at each step. */
  dashes: number;
  inWorkspace: boolean;
}

function lastCommands(script: string, own: PackageJson, members: PackageJson[], depth: number): LastCommand[] {
  const words = commandsIn(script).at(-1)?.words ?? [];
  const call = scriptCallOf(words);
  if (!call || depth > maxCallDepth) return [{ words, dashes: 0, inWorkspace: false }];
  const dashes = call.manager === "npm" && !words.includes("--") ? 1 : 0;
  const called = scriptsCalled(call, own, members);
  if (called.length === 0) return [{ words: call.names, dashes: 0, inWorkspace: false }];
  return called
    .flatMap(({ text, owner }) => lastCommands(text, owner, [], depth + 1))
    .map((end) => ({ ...end, dashes: end.dashes + dashes, inWorkspace: end.inWorkspace || call.everywhere }));
}

function allCommands(script: string, own: PackageJson, members: PackageJson[], depth: number): string[][] {
  return commandsIn(script).flatMap(({ words }) => {
    const call = scriptCallOf(words);
    if (!call || depth > maxCallDepth) return [words];
    return scriptsCalled(call, own, members).flatMap(({ text, owner }) =>
      allCommands(text, owner, owner === own ? members : [], depth + 1),
    );
  });
}

function scriptsCalled(
  call: ScriptCall,
  own: PackageJson,
  members: PackageJson[],
): { text: string; owner: PackageJson }[] {
  return (call.everywhere ? members : [own]).flatMap((owner) =>
    call.names.flatMap((name) => (owner.scripts[name] ? [{ text: owner.scripts[name], owner }] : [])),
  );
}

function argumentsFor({
  words,
  inWorkspace,
}: LastCommand): (Omit<ReportRequest, "command"> & { args: string }) | undefined {
  const [program, subcommand] = programOf(words);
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

/** Through the environment, since Node reads what follows a test file as another file. */
function askNode(command: string, commands: string[][]): ReportRequest | undefined {
  const runs = commands.filter((words) => /^(?:node|tsx)$/.test(programOf(words)[0] ?? ""));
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
