import { alreadyRuns } from "../commands.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { makefileNames, parseMakefile } from "../parsers/makefile.ts";
import { captureReport, testCommands } from "../test-runners.ts";

export const make: Detector = {
  name: "make",
  manifest: /^(?:GNUmakefile|[Mm]akefile)$/,
  rootOnly: true,
  async detect(project: Project, earlier: DetectedGate[]): Promise<Detected> {
    const { rules } = parseMakefile(await project.text(makefileNames.find((name) => project.has(name)) ?? ""));
    const gates: DetectedGate[] = [];
    // The tests come first here, since they may call the other targets.
    for (const { role, names } of targets) {
      const target = names.find((name) => rules.has(name));
      const run = `make ${target}`;
      if (
        !target ||
        givesWay(
          rules.get(target)?.recipe ?? [],
          earlier.filter((gate) => gate.role === role),
        )
      )
        continue;
      if (await alreadyRuns([...earlier, ...gates].map((gate) => gate.run).join("; "), run, project)) continue;
      gates.unshift({ role, run, ...(role === "test" && { report: await report(run, project) }) });
    }
    return { gates };
  },
  report,
};

const targets = [
  { role: "test", names: ["test", "tests", "check"] },
  { role: "types", names: ["typecheck", "type-check", "types"] },
  { role: "lint", names: ["lint", "vet", "clippy"] },
] as const;

function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  return captureReport(script, project, ...Object.values(testCommands));
}

/** Whether a language's own gate does the target's job. Beside CTest, a `test` target wraps it or runs something else. */
function givesWay(recipe: string[], others: DetectedGate[]): boolean {
  if (others.length === 0) return false;
  if (others.some((gate) => /\bctest\b/.test(gate.run))) return true;
  return recipe.every((line) => languageTool.test(line));
}

const languageTool =
  /\b(?:npm|npx|pnpm|yarn|bun|pytest|unittest|tox|poetry|uv|pip|coverage|ruff|mypy|go|cargo|mvnw?|gradlew?|bundle|rake|rspec|dotnet|echo)\b/i;
