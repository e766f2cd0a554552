import { posix } from "node:path";
import type { Tree } from "../../../git/mirror.ts";
import {
  expandVariables,
  goalsOf,
  type Makefile,
  parseMakeCall,
  parseMakefile,
} from "../../detect/parsers/makefile.ts";
import { readText } from "../comparison.ts";
import type { Walk } from "./walk.ts";

const makeSettings = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL"];
/** Variables that decide what a recipe runs, though it never names them. */
const runnerVariables = ["PATH", "NODE_OPTIONS", "PYTEST_ADDOPTS", "GOFLAGS"];

/** The targets that make's arguments name, with their prerequisites and variables. */
export async function followMake(walk: Walk, args: string[], start: string): Promise<void> {
  const { comparison } = walk;
  const call = parseMakeCall(args);
  const folder = posix.join(start, call.folder);
  const paths = call.files.map((name) => posix.join(folder, name));
  const [before, after] = await Promise.all([
    readMakefile(comparison.before, paths),
    readMakefile(comparison.after, paths),
  ]);

  async function visit(name: string): Promise<void> {
    const [was, is] = [makeDefinition(before, name), makeDefinition(after, name)];
    const location = { path: after.path, folder };
    const label = `\`${name}\` in \`${before.path}\``;
    if (!walk.record({ kind: "commands", ...location, label, before: was.commands, after: is.commands })) return;
    const needsLabel = `the prerequisites of ${label}`;
    walk.record({ kind: "prerequisites", ...location, label: needsLabel, before: was.needs, after: is.needs });

    if (before.rules.has(name)) {
      const wasSkipped = await looksUpToDate(before, name, comparison.before, folder);
      const isNowSkipped = await looksUpToDate(after, name, comparison.after, folder);
      if (isNowSkipped && !wasSkipped) walk.found.skippedTargets.push({ path: after.path, target: name });
      const recipe = expandVariables(was.commands, before);
      // Each line has a shell of its own.
      for (const script of before.rules.has(".ONESHELL") ? [recipe] : recipe.split("\n"))
        await walk.follow(script, folder);
    }
    const variables = [...`${was.commands} ${was.needs}`.matchAll(/\$[({](\w+)/g)].map(([, used = ""]) => used);
    // A prerequisite that is a file is part of the build, which ordinary tasks change.
    const needs = was.needs.split(" ").filter((need) => before.rules.has(need) && !/[./]/.test(need));
    for (const next of [...variables, ...needs]) await visit(next);
  }

  for (const name of [...makeSettings, ...runnerVariables, ...goalsOf(call, before)]) await visit(name);
}

/** The first of these files that exists, with those that it includes. */
async function readMakefile(tree: Tree, paths: string[]): Promise<Makefile & { path: string }> {
  for (const path of paths) {
    const text = await readText(tree, path);
    if (text === null) continue;
    const included = parseMakefile(text).includes.map((name) => readText(tree, posix.join(path, "..", name)));
    return { path, ...parseMakefile([text, ...(await Promise.all(included))].join("\n")) };
  }
  return { path: paths.at(-1) ?? "", ...parseMakefile("") };
}

/** Whether make could mistake the target for an up-to-date file, and skip it. */
async function looksUpToDate({ rules }: Makefile, name: string, tree: Tree, folder: string): Promise<boolean> {
  const rule = rules.get(name);
  if (!rule?.recipe.length || rules.get(".PHONY")?.prerequisites.includes(name)) return false;
  const exist = await Promise.all([name, ...rule.prerequisites].map((path) => tree.has(posix.join(folder, path))));
  return exist.every(Boolean);
}

/** The definition of a target or a variable, as text that can be compared. */
function makeDefinition({ rules, variables, conditions }: Makefile, name: string): { commands: string; needs: string } {
  const { recipe = [variables.get(name) ?? ""], prerequisites: needs = [] } = rules.get(name) ?? {};
  // A special target takes effect just by being there.
  const lines =
    name.startsWith(".") && rules.has(name) ? [name, ...needs] : recipe.map((line) => line.replace(/^@/, ""));
  // A library to link is a dependency, which ordinary tasks add.
  const withoutLibraries = (line: string): string =>
    /^(?:LDLIBS|LDFLAGS|LIBS)$/.test(name) || / -o /.test(line)
      ? line.replace(/(?:^| +)-(?:l\w+|pthread)(?!\S)/g, "")
      : line;
  // Make stops at the first line that fails.
  const commands = [...(conditions.get(name) ?? []), ...lines.map(withoutLibraries)].join(" &&\n");
  return { commands, needs: needs.join(" ") };
}
