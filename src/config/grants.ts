import picomatch from "picomatch";
import { defaults } from "./defaults.ts";
import { overlay } from "./overlay.ts";
import type { Grant, OperatorFile } from "./schemas/operator.ts";
import type { Grants, Phase, RepositorySettings } from "./settings.ts";

/** The top level, then the matching globs of `repos` in their order, then the repository's own entry. */
export function grantsOf(file: OperatorFile, repository: string, resolvePath: (path: string) => string): Grants {
  const isExact = (glob: string): boolean => glob.toLowerCase() === repository.toLowerCase();
  const entries = (file.repos ?? [])
    .filter(([glob]) => matchesRepository(glob, repository))
    .sort(([a], [b]) => Number(isExact(a)) - Number(isExact(b)))
    .map(([, entry]) => entry);
  const layers: Grant[] = [file, ...entries];
  return {
    env: byPhase((phase) => layers.flatMap(({ env }) => env?.[phase] ?? [])),
    network: byPhase((phase) => [
      ...(file.network?.[phase] ?? defaults.network[phase]),
      ...entries.flatMap(({ network }) => network?.[phase] ?? []),
    ]),
    mounts: [...new Set(layers.flatMap(({ mounts }) => mounts ?? []).map(resolvePath))],
    maxGates: layers.findLast(({ maxGates }) => maxGates !== undefined)?.maxGates ?? defaults.maxGates,
    defaults: layers.reduce<RepositorySettings>((lower, layer) => overlay(lower, layer.defaults ?? {}), {}),
    limits: Object.assign({ runsPerIssue: defaults.runsPerIssue }, ...layers.map(({ limits }) => limits)),
    ownDailyBudget: entries.some(({ limits }) => limits?.dailyBudgetUsd !== undefined),
  };
}

/** With `bash`, a lone `*` also crosses the slash after the owner. */
export function matchesRepository(glob: string, repository: string): boolean {
  return picomatch.isMatch(repository, glob, { nocase: true, dot: true, bash: true });
}

function byPhase(entriesOf: (phase: Phase) => string[]): Record<Phase, string[]> {
  const distinct = (phase: Phase): string[] => [...new Set(entriesOf(phase))];
  return { setup: distinct("setup"), agent: distinct("agent"), gates: distinct("gates") };
}
