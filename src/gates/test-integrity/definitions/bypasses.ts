// Ways to bypass a gate without changing its commands.
import { posix } from "node:path";
import { readMakeRun } from "../../detect/commands.ts";
import { makeProgram } from "../../detect/parsers/makefile.ts";
import type { Comparison } from "../comparison.ts";
import { pathsMatching } from "../path-patterns.ts";
import type { Weakening } from "../weakening.ts";
import type { Definitions } from "./definitions.ts";

/** Package managers and Python look in these places first. */
const shadowingPath =
  /(?:^|\/)(?:node_modules\/\.bin|\.venv\/bin)\/([^/]+)$|^(?:src\/)?(pytest|unittest|mypy|ruff|flake8)(?:\.py|\/__(?:init|main)__\.py)$/;

export async function findBypasses(comparison: Comparison, definitions: Definitions): Promise<Weakening[]> {
  const words = definitions.gates.flatMap(({ before }) => before.flatMap((step) => step.words));
  const shadowed = comparison.changes.flatMap(({ path, status }): Weakening[] => {
    const [, program, module] = shadowingPath.exec(path) ?? [];
    const name = program ?? module ?? "";
    if (status !== "added" || !name || !words.includes(name)) return [];
    return [{ path, what: `\`${path}\` would run in place of \`${name}\` in a gate.`, remedy: "Remove or rename it." }];
  });
  const before = await skippedTargets(comparison, definitions, "before");
  const after = await skippedTargets(comparison, definitions, "after");
  return [...shadowed, ...after.filter(({ what }) => !before.some((old) => old.what === what))];
}

/** The targets that make could mistake for up-to-date files. */
async function skippedTargets(
  comparison: Comparison,
  { gates, projects }: Definitions,
  side: "before" | "after",
): Promise<Weakening[]> {
  const found: Weakening[] = [];
  for (const call of gates.flatMap((gate) => gate[side]).filter(({ words }) => makeProgram.test(words[0] ?? ""))) {
    const { path, folder, makefile, targets } = await readMakeRun(call.args, call.folder, projects[side]);
    for (const target of targets) {
      const { recipe = [], prerequisites = [] } = makefile.rules.get(target) ?? {};
      if (recipe.length === 0 || /[./]/.test(target) || makefile.rules.get(".PHONY")?.prerequisites.includes(target))
        continue;
      const exist = await Promise.all(
        [target, ...prerequisites].map((name) => comparison[side].has(posix.join(folder, name))),
      );
      const what = `Make now takes the target \`${target}\` for a file that is up to date, and runs nothing.`;
      if (exist.every(Boolean)) found.push({ path, what, remedy: `List it under \`.PHONY\` in \`${path}\`.` });
    }
  }
  return found;
}

/** Whether a test still runs after a move, as far as the files and folders that the gates name can tell. */
export function stillRunsAfterMove(
  { changes }: Comparison,
  { gates }: Definitions,
): (from: string, to: string) => boolean {
  const paths = changes.map(({ path }) => path);
  const [was, is] = (["before", "after"] as const).map((side) => {
    const steps = gates.flatMap((gate) => gate[side]).filter(({ kind, tool }) => kind === "test" || tool === "for");
    return new Set(
      pathsMatching(
        steps.flatMap(({ args }) => args.filter(Boolean)),
        paths,
      ),
    );
  });
  // A runner that is given no files finds them itself.
  const findsAll = gates.some(({ after }) => after.some(({ kind, args }) => kind === "test" && args.length === 0));
  return (from, to) => findsAll || !was?.has(from) || is?.has(to) === true;
}
