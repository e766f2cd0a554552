// Ways to bypass a gate without changing its commands.
import type { Comparison } from "../comparison.ts";
import { pathsMatching } from "../path-patterns.ts";
import { withTimeout } from "../timeout.ts";
import type { Weakening } from "../weakening.ts";
import type { Definitions } from "./walk.ts";

/** Package managers and Python look in these places first. */
const shadowingPath =
  /(?:^|\/)(?:node_modules\/\.bin|\.venv\/bin)\/([^/]+)$|^(?:src\/)?(pytest|unittest|mypy|ruff|flake8)(?:\.py|\/__(?:init|main)__\.py)$/;
const runsTests =
  /--test\b|\b(?:vitest|jest|mocha|ava|tape?|pytest)\b|^(?:node|tsx|python3?|(?:ba)?sh) [^-]|^for \w+ in /;

export function findBypasses({ changes }: Comparison, { commands, skippedTargets }: Definitions): Weakening[] {
  const words = splitWords(commands);
  const shadowed = changes.flatMap(({ path, status }): Weakening[] => {
    const [, program, module] = shadowingPath.exec(path) ?? [];
    const name = program ?? module ?? "";
    if (status !== "added" || !words.includes(name)) return [];
    return [{ path, what: `\`${path}\` would run in place of \`${name}\` in a gate.`, remedy: "Remove or rename it." }];
  });
  const skipped = skippedTargets.map(({ path, target }) => ({
    path,
    what: `Make now takes the target \`${target}\` for a file that is up to date, and runs nothing.`,
    remedy: `List it under \`.PHONY\` in \`${path}\`.`,
  }));
  return [...shadowed, ...skipped];
}

/** Whether a test still runs after a move, as far as the files and folders that the gates name can tell. */
export function stillRunsAfterMove(
  { changes }: Comparison,
  { commands, altered }: Definitions,
): (from: string, to: string) => boolean {
  const lines = commands.split("\n").filter((line) => runsTests.test(line));
  const before = lines.flatMap((line) => splitWords(line).slice(1));
  const after = [...before, ...altered.flatMap((definition) => splitWords(definition.after))];
  const paths = changes.map(({ path }) => path);
  const [was, is] = [before, after].map((words) => new Set(withTimeout(() => pathsMatching(words, paths))));
  return (from, to) => !was?.has(from) || is?.has(to) === true;
}

function splitWords(text: string): string[] {
  return text.match(/(?:[\w./*@+-]|\{[\w,.]+\})+/g) ?? [];
}
