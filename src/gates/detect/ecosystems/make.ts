import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { makefileNames, parseMakefile } from "../parsers/makefile.ts";

export const make: Detector = {
  name: "make",
  manifest: /^(?:GNUmakefile|[Mm]akefile)$/,
  rootOnly: true,
  async detect(project: Project, earlier: DetectedGate[]): Promise<Detected> {
    const { rules } = parseMakefile(await project.text(makefileNames.find((name) => project.has(name)) ?? ""));
    const gates = targets.flatMap(({ role, names }): DetectedGate[] => {
      const target = names.find((name) => rules.has(name));
      if (!target) return [];
      const recipe = rules.get(target)?.recipe ?? [];
      const isDuplicate = earlier.some((gate) => gate.role === role) && recipe.every((line) => languageTool.test(line));
      return isDuplicate ? [] : [{ role, run: `make ${target}` }];
    });
    return { gates };
  },
};

const targets = [
  { role: "lint", names: ["lint"] },
  { role: "types", names: ["typecheck", "type-check", "types"] },
  { role: "test", names: ["test", "tests", "check"] },
] as const;

/** A target that only calls these adds nothing to the language's own gate, which has a report. */
const languageTool = /\b(?:npm|npx|pnpm|yarn|bun|pytest|unittest|ruff|mypy|go|cargo|echo)\b/i;
