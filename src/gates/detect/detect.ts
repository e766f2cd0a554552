import { posix } from "node:path";
import { defaults } from "../../config/defaults.ts";
import type { Tree } from "../../git/mirror.ts";
import type { Gate, Setup } from "../../orchestrator/core/model/gate.ts";
import { shellWord } from "../../util/text.ts";
import { type Detected, type Detector, projectAt } from "./detector.ts";
import { detectors } from "./ecosystems/index.ts";

const maxDepth = 2;
const notAProject =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|examples?|samples?|templates?|docs?|tests?|testdata|(?:__)?fixtures?(?:__)?|bench\w*|fuzz)\//;

export interface Detection {
  setup: Setup | null;
  gates: Gate[];
}

interface Found extends Detected {
  detector: string;
  folder: string;
}

/** Set-up and gates for a repository that configures none, from its manifests. */
export async function detectGates(tree: Pick<Tree, "paths" | "read">): Promise<Detection> {
  const paths = await tree.paths();
  const found: Found[] = [];
  for (const detector of detectors) {
    const projects = foldersOf(detector, paths).map(async (folder): Promise<Found> => {
      const earlier = found.flatMap((other) => (other.folder === folder ? other.gates : []));
      return { ...(await detector.detect(projectAt(tree, paths, folder), earlier)), detector: detector.name, folder };
    });
    found.push(...(await Promise.all(projects)));
  }
  // An install that no gate needs could only make the run fail. A gate with no install of its own may need any.
  const borrowing = found.flatMap(({ install, gates, folder }) => (!install && gates.length > 0 ? [folder] : []));
  const needed = found.filter(({ gates, folder }) => gates.length > 0 || borrowing.includes(folder));
  return { setup: setupOf(needed), gates: gatesOf(found) };
}

/** A detected set-up is detected again for each tree: a change may add a dependency, or a step that rules out reuse. */
export async function setupFor(tree: Pick<Tree, "paths" | "read">, setup: Setup): Promise<Setup> {
  if (!setup.detected) return setup;
  const paths = await tree.paths();
  const found = await Promise.all(
    (setup.projects ?? []).map(async ({ detector, folder }): Promise<Found[]> => {
      const detected = await detectors
        .find(({ name }) => name === detector)
        ?.detect(projectAt(tree, paths, folder), []);
      return detected ? [{ ...detected, detector, folder }] : [];
    }),
  );
  return setupOf(found.flat()) ?? { run: setup.run, detected: true };
}

/** Where a detector's manifests lie. One below another is part of it, unless it stands alone. */
function foldersOf({ manifest, standsAlone, rootOnly }: Detector, paths: string[]): string[] {
  const near = paths.filter((path) => path.split("/").length <= (rootOnly ? 0 : maxDepth) + 1);
  const holding = (pattern: RegExp | undefined): string[] =>
    near
      .filter((path) => pattern?.test(posix.basename(path)) && !notAProject.test(path))
      .map((path) => path.slice(0, path.lastIndexOf("/") + 1));
  const folders = [...new Set(holding(manifest))].sort();
  const alone = holding(standsAlone);
  const outermost = folders.filter(
    (folder) => alone.includes(folder) || !folders.some((other) => other !== folder && folder.startsWith(other)),
  );
  return outermost.length === 0 && paths.some((path) => manifest.test(path)) ? [""] : outermost;
}

function setupOf(found: Found[]): Setup | null {
  const installs = found.flatMap(({ install, folder }) => (install ? [{ ...install, folder }] : []));
  if (installs.length === 0) return null;
  const run = installs.map(({ run, folder }) => (folder ? `(${within(folder, run)})` : run)).join(" && ");
  const setup = { run, detected: true, projects: found.map(({ detector, folder }) => ({ detector, folder })) };
  if (!installs.every(({ reuse }) => reuse)) return setup;
  const globs = (key: "keyFiles" | "folders"): string[] => [
    ...new Set(
      installs.flatMap(({ reuse, folder }) =>
        (reuse?.[key] ?? []).map((glob) => (glob.startsWith("~/") ? glob : folder + glob)),
      ),
    ),
  ];
  return { ...setup, reuse: { keyFiles: globs("keyFiles"), folders: globs("folders") } };
}

function gatesOf(found: Found[]): Gate[] {
  const all = found.flatMap((project) => project.gates.map((gate) => ({ ...gate, project })));
  const names = new Set<string>();
  return all.map(({ role, run, report, project: { detector, folder } }) => {
    const place = folder.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "");
    const choices = [role, `${role}-${place || detector}`, `${role}-${place}-${detector}`];
    const isAlone = all.filter((other) => other.role === role).length === 1;
    const name = choices.slice(isAlone ? 0 : 1).find((choice) => !names.has(choice)) ?? `${role}-${names.size}`;
    names.add(name);
    return {
      name,
      run: within(folder, run),
      timeoutMs: defaults.gateTimeoutMs,
      detected: true,
      report: report
        ? {
            format: report.format,
            command: within(folder, report.command),
            ...(report.files && { files: folder + report.files }),
          }
        : null,
    };
  });
}

function within(folder: string, command: string): string {
  return folder ? `cd ${shellWord(folder.slice(0, -1).replace(/^-/, "./-"))} && ${command}` : command;
}
