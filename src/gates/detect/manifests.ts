// The projects that a tree's manifests describe, and their gates.
import { posix } from "node:path";
import { defaults } from "../../config/defaults.ts";
import type { Tree } from "../../git/mirror.ts";
import type { Gate } from "../../orchestrator/core/model/gate.ts";
import { type Detected, type Detector, projectAt } from "./detector.ts";
import { detectors } from "./ecosystems/index.ts";
import { inFolder } from "./parsers/shell.ts";

const maxDepth = 2;
const notAProject =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|examples?|samples?|templates?|docs?|tests?|testdata|(?:__)?fixtures?(?:__)?|bench\w*|fuzz)\//;

export interface DetectedProject extends Detected {
  detector: string;
  folder: string;
  /** The file that marks it. */
  manifest: string;
}

export async function detectProjects(tree: Pick<Tree, "paths" | "read">): Promise<DetectedProject[]> {
  const paths = await tree.paths();
  const found: DetectedProject[] = [];
  for (const detector of detectors) {
    const projects = findProjectFolders(detector, paths).map(async (folder): Promise<DetectedProject> => {
      const earlier = found.flatMap((other) => (other.folder === folder ? other.gates : []));
      const project = projectAt(tree, paths, folder);
      const matching = project.paths.filter((path) => detector.manifest.test(path));
      const manifest = folder + (matching.find((path) => !/test/.test(path)) ?? matching[0] ?? "");
      return { ...(await detector.detect(project, earlier)), detector: detector.name, folder, manifest };
    });
    found.push(...(await Promise.all(projects)));
  }
  return found;
}

/** The folders that hold a detector's manifests. A nested one belongs to the outer project, unless it is standalone. */
function findProjectFolders({ manifest, standalone, rootOnly }: Detector, paths: string[]): string[] {
  const shallow = paths.filter((path) => path.split("/").length <= (rootOnly ? 0 : maxDepth) + 1);
  const foldersWith = (pattern: RegExp | undefined): string[] =>
    shallow
      .filter((path) => pattern?.test(posix.basename(path)) && !notAProject.test(path))
      .map((path) => path.slice(0, path.lastIndexOf("/") + 1));
  const folders = [...new Set(foldersWith(manifest))].sort();
  const separate = foldersWith(standalone);
  const outermost = folders.filter(
    (folder) => separate.includes(folder) || !folders.some((other) => other !== folder && folder.startsWith(other)),
  );
  return outermost.length === 0 && paths.some((path) => manifest.test(path)) ? [""] : outermost;
}

/** `taken` holds the names of other gates. */
export function manifestGates(found: DetectedProject[], taken: string[]): Gate[] {
  const all = found.flatMap((project) => project.gates.map((gate) => ({ ...gate, project })));
  const names: string[] = [];
  return all.map(({ role, run, report, needs, project }) => {
    const { detector, folder, manifest } = project;
    const suffix = folder.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "");
    const choices = [role, `${role}-${suffix || detector}`, `${role}-${suffix}-${detector}`];
    const isAlone = all.filter((other) => other.role === role).length === 1;
    const isFree = (choice: string): boolean => !names.includes(choice) && !taken.includes(choice);
    const needed = names.filter((_, at) => all[at]?.project === project && needs?.includes(all[at].role));
    const name = choices.slice(isAlone ? 0 : 1).find(isFree) ?? `${role}-${names.length}`;
    names.push(name);
    return {
      name,
      run: inFolder(folder, run),
      timeoutMs: defaults.gateTimeoutMs,
      detected: true,
      report: report
        ? {
            ...report,
            command: inFolder(folder, report.command),
            ...(report.files && { files: folder + report.files }),
          }
        : null,
      source: manifest,
      ...(needs && { needs: needed }),
    };
  });
}
