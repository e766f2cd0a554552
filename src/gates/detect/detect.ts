import { posix } from "node:path";
import { defaults } from "../../config/defaults.ts";
import type { Tree } from "../../git/mirror.ts";
import type { ToolchainPin } from "../../orchestrator/core/model/environment.ts";
import type { Gate, OmittedStep, Setup } from "../../orchestrator/core/model/gate.ts";
import { shellWord } from "../../util/text.ts";
import { type Detected, type Detector, projectAt } from "./detector.ts";
import { detectors } from "./ecosystems/index.ts";

const maxDepth = 2;
const notAProject =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|examples?|samples?|templates?|docs?|tests?|testdata|(?:__)?fixtures?(?:__)?|bench\w*|fuzz)\//;

export interface Detection {
  setup: Setup | null;
  gates: Gate[];
  omittedSteps: OmittedStep[];
  /** The versions that the workflows set up. */
  toolchains: ToolchainPin[];
}

interface DetectedProject extends Detected {
  detector: string;
  folder: string;
}

/** Set-up and gates for a repository that configures none, from its manifests. */
export async function detectGates(tree: Pick<Tree, "paths" | "read">): Promise<Detection> {
  const paths = await tree.paths();
  const found: DetectedProject[] = [];
  for (const detector of detectors) {
    const projects = findProjectFolders(detector, paths).map(async (folder): Promise<DetectedProject> => {
      const earlier = found.flatMap((other) => (other.folder === folder ? other.gates : []));
      return { ...(await detector.detect(projectAt(tree, paths, folder), earlier)), detector: detector.name, folder };
    });
    found.push(...(await Promise.all(projects)));
  }
  // An install that no gate needs could only make the run fail. A gate with no install of its own may need any.
  const withoutInstall = found.flatMap(({ install, gates, folder }) => (!install && gates.length > 0 ? [folder] : []));
  const needed = found.filter(({ gates, folder }) => gates.length > 0 || withoutInstall.includes(folder));
  return { setup: combineInstalls(needed), gates: nameGates(found), omittedSteps: [], toolchains: [] };
}

/** The versions that the workflows set up, for a repository that configures its gates. */
export async function workflowToolchains(tree: Pick<Tree, "paths" | "read">): Promise<ToolchainPin[]> {
  return (await detectGates(tree)).toolchains;
}

/** A detected set-up is detected again for each tree: a change may add a dependency, or a step that rules out reuse. */
export async function setupFor(tree: Pick<Tree, "paths" | "read">, setup: Setup): Promise<Setup> {
  if (!setup.detected) return setup;
  const paths = await tree.paths();
  const found = await Promise.all(
    (setup.projects ?? []).map(async ({ detector, folder }): Promise<DetectedProject[]> => {
      const detected = await detectors
        .find(({ name }) => name === detector)
        ?.detect(projectAt(tree, paths, folder), []);
      return detected ? [{ ...detected, detector, folder }] : [];
    }),
  );
  return combineInstalls(found.flat()) ?? { run: setup.run, detected: true };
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

function combineInstalls(found: DetectedProject[]): Setup | null {
  const installs = found.flatMap(({ install, folder }) => (install ? [{ ...install, folder }] : []));
  if (installs.length === 0) return null;
  const run = installs.map(({ run, folder }) => (folder ? `(${inFolder(folder, run)})` : run)).join(" && ");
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

function nameGates(found: DetectedProject[]): Gate[] {
  const all = found.flatMap((project) => project.gates.map((gate) => ({ ...gate, project })));
  const names = new Set<string>();
  return all.map(({ role, run, report, needs, project }) => {
    const { detector, folder } = project;
    const suffix = folder.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "");
    const choices = [role, `${role}-${suffix || detector}`, `${role}-${suffix}-${detector}`];
    const isAlone = all.filter((other) => other.role === role).length === 1;
    const name = choices.slice(isAlone ? 0 : 1).find((choice) => !names.has(choice)) ?? `${role}-${names.size}`;
    names.add(name);
    const needed = [...names].filter((_, at) => all[at]?.project === project && needs?.includes(all[at].role));
    return {
      name,
      run: inFolder(folder, run),
      timeoutMs: defaults.gateTimeoutMs,
      detected: true,
      ...(needs && { needs: needed }),
      report: report
        ? {
            format: report.format,
            command: inFolder(folder, report.command),
            ...(report.files && { files: folder + report.files }),
          }
        : null,
    };
  });
}

function inFolder(folder: string, command: string): string {
  return folder ? `cd ${shellWord(folder.slice(0, -1).replace(/^-/, "./-"))} && ${command}` : command;
}
