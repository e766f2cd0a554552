import type { Tree } from "../../git/mirror.ts";
import type { ToolchainPin } from "../../orchestrator/core/model/environment.ts";
import type { Gate, OmittedStep, Setup } from "../../orchestrator/core/model/gate.ts";
import { unique } from "../../util/lists.ts";
import { projectAt } from "./detector.ts";
import { detectors } from "./ecosystems/index.ts";
import { type DetectedProject, detectProjects, manifestGates } from "./manifests.ts";
import { inFolder, isolated } from "./parsers/shell.ts";
import { reuseOf } from "./workflows/reuse.ts";
import { readWorkflows, type WorkflowOptions, type Workflows } from "./workflows/workflows.ts";

export interface Detection {
  setup: Setup | null;
  gates: Gate[];
  omittedSteps: OmittedStep[];
  /** The versions that the workflows set up. */
  toolchains: ToolchainPin[];
}

type Files = Pick<Tree, "paths" | "read">;

/** Set-up and gates for a repository that configures none: its workflows', and its manifests' for what those lack. */
export async function detectGates(files: Files, options: WorkflowOptions = {}): Promise<Detection> {
  const tree = readingOnce(files);
  const [workflows, found] = await Promise.all([readWorkflows(tree, options), detectProjects(tree)]);
  const stands = ({ role }: DetectedProject["gates"][number]): boolean =>
    workflows.gates.length === 0 || (role === "test" && !workflows.hasTests);
  const projects = found.map((project) => ({ ...project, gates: project.gates.filter(stands) }));
  const fallback = manifestGates(
    projects,
    workflows.gates.map(({ name }) => name),
  );
  // The manifest's tests may need what the workflow's gates build.
  const built = workflows.gates.flatMap(({ name }) => (/^build\b/.test(name) ? name : []));
  const gates = [...workflows.gates, ...fallback.map((gate) => (built.length > 0 ? { ...gate, needs: built } : gate))];
  return {
    setup: gates.length > 0 ? await detectSetup(tree, projects, workflows) : null,
    gates,
    omittedSteps: workflows.omitted.filter(({ step }) => !fallback.some(({ run }) => run === step)),
    toolchains: workflows.toolchains,
  };
}

/** The versions that the workflows set up, for a repository that configures its gates. */
export async function workflowToolchains(files: Files): Promise<ToolchainPin[]> {
  return (await readWorkflows(readingOnce(files), {})).toolchains;
}

async function detectSetup(tree: Files, projects: DetectedProject[], workflows: Workflows): Promise<Setup | null> {
  const installOf = ({ detector, folder }: DetectedProject): Workflows["installs"][number] | undefined =>
    workflows.installs.find(({ project }) => project === `${detector} ${folder}`);
  // An install that no gate needs could only make the run fail. A gate with no install of its own may need any.
  const withoutInstall = projects.flatMap(({ install, gates, folder }) => (!install && gates.length > 0 ? folder : []));
  const needed = projects.filter((project) => {
    const { detector, folder, gates } = project;
    const own = installOf(project);
    if (own) return standsFor(project, own.run);
    return gates.length > 0 || withoutInstall.includes(folder) || workflows.needsInstall(detector, folder);
  });
  const replaced = needed.map(installOf);
  const sources = [
    ...[...workflows.installs, ...workflows.builds].map(({ source }) => source),
    ...needed.flatMap((project) => (project.install && !installOf(project) ? project.manifest : [])),
  ];
  const installs = workflows.installs.filter((install) => !replaced.includes(install));
  const build = workflows.builds.map(({ run }, _, all) => (all.length > 1 ? isolated(run) : run)).join(" && ");
  const setup = await setupFor(tree, {
    run: "true",
    detected: true,
    projects: needed.map(({ detector, folder }) => ({ detector, folder })),
    ...(installs.length > 0 && { workflowInstalls: installs.map(({ run, folder }) => ({ run, folder })) }),
    ...(build && { build }),
    source: unique(sources).join(", "),
  });
  return sources.length > 0 ? setup : null;
}

/** A manifest's install follows each tree and suits the sandbox, so it replaces a workflow's that asks for no more. */
function standsFor({ detector, folder, install }: DetectedProject, run: string): boolean {
  if (!install) return false;
  const words = inFolder(folder, install.run).split(" ");
  return detector !== "node" || run.split(" ").every((word) => words.includes(word === "i" ? "install" : word));
}

/** A detected set-up is detected again for each tree: a change may add a dependency, or a step that rules out reuse. */
export async function setupFor(tree: Files, setup: Setup): Promise<Setup> {
  if (!setup.detected) return setup;
  const { reuse: _, ...kept } = setup;
  const paths = await tree.paths();
  const ofProjects = (setup.projects ?? []).map(async ({ detector, folder }) => {
    const detected = await detectors.find(({ name }) => name === detector)?.detect(projectAt(tree, paths, folder), []);
    return detected?.install ? [{ ...detected.install, run: inFolder(folder, detected.install.run), folder }] : [];
  });
  const ofWorkflows = (setup.workflowInstalls ?? []).map(async ({ run, folder }) => [
    { run, folder, reuse: await reuseOf(run, projectAt(tree, paths, folder)) },
  ]);
  const installs = (await Promise.all([...ofProjects, ...ofWorkflows])).flat();
  if (installs.length === 0) return kept;

  const run = installs.map((install) => isolated(install.run)).join(" && ");
  if (!installs.every(({ reuse }) => reuse)) return { ...kept, run };
  const globs = (key: "keyFiles" | "folders"): string[] =>
    unique(
      installs.flatMap(({ reuse, folder }) =>
        (reuse?.[key] ?? []).map((glob) => (glob.startsWith("~/") ? glob : folder + glob)),
      ),
    );
  return { ...kept, run, reuse: { keyFiles: globs("keyFiles"), folders: globs("folders") } };
}

/** Every leg of every job asks for the same few files. */
function readingOnce(tree: Files): Files {
  const paths = tree.paths();
  const contents = new Map<string, ReturnType<Files["read"]>>();
  return {
    paths: (): Promise<string[]> => paths,
    read(path: string): ReturnType<Files["read"]> {
      const content = contents.get(path) ?? tree.read(path);
      contents.set(path, content);
      return content;
    },
  };
}
