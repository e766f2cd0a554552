import { posix } from "node:path";
import picomatch from "picomatch";
import type { Mirror, Tree } from "../git/mirror.ts";
import { modes } from "../git/trees.ts";
import type { Gate } from "../orchestrator/core/model/gate.ts";
import type { RunSpec } from "../orchestrator/core/model/request.ts";
import type { Notice } from "../orchestrator/core/model/values.ts";
import { isInFolder, pathMatcher } from "../util/path-matcher.ts";
import { inlineCode, listed } from "../util/text.ts";
import { withPrerequisites } from "./run/checkout.ts";
import { type Comparison, compareCommits } from "./test-integrity/comparison.ts";
import { changedDefinitions } from "./test-integrity/definitions/definitions.ts";

interface GatedChange {
  parent: string;
  commit: string;
  /** The gates that the task's signals name. */
  signalled: string[];
}

/** What decides an install, besides the manifests and lock files of the run's own table. */
const installFiles = [
  "**/*{requirements,constraints}*.{txt,in}",
  "**/requirements/**",
  "**/{setup.py,setup.cfg,.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml,go.work,pom.xml,libs.versions.toml}",
  "**/*.{gradle,gradle.kts,gemspec,csproj,fsproj,props}",
];

/** The names of the gates that a change cannot affect, according to their `paths`. */
export async function sparedGates(
  mirror: Mirror,
  policy: RunSpec["policy"],
  { parent, commit, signalled }: GatedChange,
): Promise<string[]> {
  const { gates } = policy;
  if (!gates.some(({ paths }) => paths)) return [];
  const comparison = await compareCommits({ gitDir: mirror.path, from: parent, to: commit, tests: policy.tests });
  if (await changesSetup(comparison, policy)) return [];

  const affected: Gate[] = [];
  for (const gate of gates) {
    const { name, paths, run } = gate;
    const mustRun = !paths || signalled.includes(name) || touches(comparison, paths);
    if (mustRun || (await movesSubmodule(comparison, paths)) || (await changesCommand(comparison, run)))
      affected.push(gate);
  }
  // Configured gates with `paths` are taken to stand alone, or the last one would spare none of the others.
  const toRun = withPrerequisites(
    gates.filter((gate) => gate.detected || affected.includes(gate)),
    affected,
  );
  return gates.filter((gate) => !toRun.includes(gate)).map(({ name }) => name);
}

/** A mistyped glob spares its gate for every task. `spared` has the names of the gates that did not run on this tree. */
export async function unmatchedPaths(tree: Tree, gates: Gate[], spared: string[] = []): Promise<Notice[]> {
  const files = spared.length > 0 ? await tree.paths() : [];
  return gates.flatMap(({ name, paths = [] }): Notice[] => {
    if (!spared.includes(name) || files.some(pathMatcher(paths))) return [];
    const detail = `${inlineCode(name)} has the \`paths\` ${listed(paths)}, which match no file. Check them.`;
    return [{ kind: "unmatched-paths", path: ".", detail }];
  });
}

/** Every gate stands on set-up and the services. */
async function changesSetup(comparison: Comparison, policy: RunSpec["policy"]): Promise<boolean> {
  const { setup, services, cache, lockFiles } = policy;
  const commands = [setup?.run, setup?.build, ...services.flatMap(({ run, ready }) => [run, ready])];
  const inputs = [
    ...Object.entries(lockFiles).flatMap(([manifest, locks]) => [manifest, ...locks].map((name) => `**/${name}`)),
    ...installFiles,
    ...(setup?.reuse?.keyFiles ?? []),
    ...(cache?.key ?? []),
  ];
  if (setup && touches(comparison, inputs)) return true;
  for (const command of commands) if (command && (await changesCommand(comparison, command))) return true;
  return false;
}

/** Whether a script that the command runs has changed, or a file that it or such a script names. */
async function changesCommand(comparison: Comparison, run: string): Promise<boolean> {
  const { altered, commands } = await changedDefinitions(comparison, [{ name: "", run }]);
  const words = new Set(commands.split(/[\s=]+/).map((word) => posix.normalize(word)));
  return altered.length > 0 || comparison.changes.some(({ path }) => words.has(path));
}

function touches({ changes }: Comparison, globs: string[]): boolean {
  const matches = pathMatcher(globs);
  return changes.some(({ path }) => matches(path));
}

/** A submodule is one path in a change, so a glob of the files inside it would miss that they changed. */
async function movesSubmodule({ before, changes }: Comparison, globs: string[]): Promise<boolean> {
  const folders = globs.map((glob) => picomatch.scan(glob).base || ".");
  for (const { path, entry } of changes) {
    if (!folders.some((folder) => isInFolder(folder, path) || isInFolder(path, folder))) continue;
    if ((entry ?? (await before.entry(path)))?.mode === modes.submodule) return true;
  }
  return false;
}
