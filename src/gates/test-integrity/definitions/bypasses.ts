// Ways around a gate that leave its commands as they were.
import type { Comparison } from "../comparison.ts";
import { pathsMatching } from "../path-patterns.ts";
import { withinTime } from "../timeout.ts";
import type { Weakening } from "../weakening.ts";
import type { Definitions } from "./walk.ts";

/** Package managers and Python look in these places first. */
const foundFirst =
  /(?:^|\/)(?:node_modules\/\.bin|\.venv\/bin)\/([^/]+)$|^(?:src\/)?(pytest|unittest|mypy|ruff|flake8)(?:\.py|\/__(?:init|main)__\.py)$/;
const runsTests =
  /--test\b|\b(?:vitest|jest|mocha|ava|tape?|pytest)\b|^(?:node|tsx|python3?|(?:ba)?sh) [^-]|^for \w+ in /;

export function detours({ changes }: Comparison, { commands, idleTargets }: Definitions): Weakening[] {
  const words = wordsOf(commands);
  const impostors = changes.flatMap(({ path, status }): Weakening[] => {
    const [, program, module] = foundFirst.exec(path) ?? [];
    const name = program ?? module ?? "";
    if (status !== "added" || !words.includes(name)) return [];
    return [{ path, what: `\`${path}\` would run in place of \`${name}\` in a gate.`, remedy: "Remove or rename it." }];
  });
  const idle = idleTargets.map(({ path, target }) => ({
    path,
    what: `Make now takes the target \`${target}\` for a file that is up to date, and runs nothing.`,
    remedy: `List it under \`.PHONY\` in \`${path}\`.`,
  }));
  return [...impostors, ...idle];
}

/** Whether a test still runs after a move, as far as the files and folders that the gates name can tell. */
export function stillRunsAfterMove(
  { changes }: Comparison,
  { commands, altered }: Definitions,
): (from: string, to: string) => boolean {
  const lines = commands.split("\n").filter((line) => runsTests.test(line));
  const before = lines.flatMap((line) => wordsOf(line).slice(1));
  const after = [...before, ...altered.flatMap((definition) => wordsOf(definition.after))];
  const paths = changes.map(({ path }) => path);
  const [was, is] = [before, after].map((words) => new Set(withinTime(() => pathsMatching(words, paths))));
  return (from, to) => !was?.has(from) || is?.has(to) === true;
}

function wordsOf(text: string): string[] {
  return text.match(/(?:[\w./*@+-]|\{[\w,.]+\})+/g) ?? [];
}
