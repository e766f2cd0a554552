// What a repository's GitHub workflows run for a pull request, as set-up, gates and toolchains.
import type { Tree } from "../../../git/mirror.ts";
import type { Service, ToolchainPin } from "../../../orchestrator/core/model/environment.ts";
import type { Gate, OmittedStep, WorkflowInstall } from "../../../orchestrator/core/model/gate.ts";
import { createSecrets } from "../../../util/secrets.ts";
import { type Project, projectAt } from "../detector.ts";
import { ecosystemPrograms } from "./commands.ts";
import { toGates } from "./gates.ts";
import { type JobPlan, type PlanContext, planJob } from "./plan.ts";
import { readJobs } from "./read.ts";
import { joinStatements, type Statement } from "./script.ts";
import { type Chosen, projectOf, selectTasks } from "./select.ts";
import { type Meaning, meaningOf } from "./statements.ts";
import { jobPins, preferredVersions } from "./versions.ts";

export interface WorkflowOptions {
  /** The services in the settings, which stand in for a job's service containers. */
  services?: Service[];
  /** The settings name a set-up, which will run in place of the detected one. */
  hasSetup?: boolean;
  /** Whether the operator's `network.setup` allows an address. By default it allows every public one. */
  setupReaches?(url: URL): boolean;
  /** Replaces the secrets in a text. Commands are published in the audit log. */
  mask?(text: string): string;
}

export interface Workflows {
  installs: (WorkflowInstall & { source: string; project: string | undefined })[];
  builds: { run: string; source: string }[];
  gates: Gate[];
  hasTests: boolean;
  /** Whether the gates need the install of a manifest's project, because their own jobs have none for it. */
  needsInstall(detector: string, folder: string): boolean;
  omitted: OmittedStep[];
  toolchains: ToolchainPin[];
}

const maxOmitted = 100;
const maxStatements = 3000;

export async function readWorkflows(tree: Pick<Tree, "paths" | "read">, options: WorkflowOptions): Promise<Workflows> {
  const paths = await tree.paths();
  const project = memoized((folder: string): Project => projectAt(tree, paths, folder));
  const root = project("");
  const meaning = memoized((statement: Statement) => meaningOf(statement, root, project(statement.folder)));
  let statementsLeft = maxStatements;
  const context: PlanContext = {
    project,
    meaning: (statement: Statement): Promise<Meaning> | undefined =>
      statementsLeft-- > 0 ? meaning(statement) : undefined,
    hasSetup: options.hasSetup ?? false,
    setupReaches: options.setupReaches ?? ((): boolean => true),
    serviceVariables: options.services?.length ? options.services.flatMap(({ env }) => Object.keys(env)) : null,
    mask: options.mask ?? createSecrets().mask,
  };
  const { jobs, omitted: unread } = await readJobs(root);
  const plans: JobPlan[] = [];
  for (const job of jobs) plans.push(await planJob(job, await jobPins(job, tree), context));
  const { installs, builds, checks, omitted, toolchains } = selectTasks(
    plans,
    await preferredVersions(tree),
    context.hasSetup,
  );

  const command = ({ task, plan }: Chosen): { run: string; source: string } => ({
    run: joinStatements(task.statements),
    source: plan.job.source,
  });
  return {
    installs: installs.map((chosen) => ({
      ...command(chosen),
      folder: chosen.task.main.folder,
      project: projectOf(chosen.task),
    })),
    builds: builds.map(command),
    gates: await toGates(checks, project),
    hasTests: checks.some(({ task }) => task.role === "test"),
    needsInstall: (detector: string, folder: string): boolean =>
      [...builds, ...checks].some((chosen) => needsInstall(chosen, detector, folder)),
    omitted: summarize(
      [...unread, ...omitted].map((each) => ({ ...each, step: each.step && context.mask(each.step) })),
    ),
    toolchains,
  };
}

function needsInstall({ task, plan }: Chosen, detector: string, folder: string): boolean {
  const uses = (ecosystem: string): boolean =>
    task.programs.some((program) => ecosystemPrograms[ecosystem]?.test(program));
  const isInProject =
    task.main.folder.startsWith(folder) || task.work.some(({ key }) => key.startsWith(`["${folder.slice(0, -1)}"`));
  // A Python job that installs nothing needs nothing: the manifest's environment is not on its PATH.
  if (!isInProject || detector === "python" || !(detector in ecosystemPrograms)) return false;
  return uses(detector) || (plan.installs.length === 0 && !Object.keys(ecosystemPrograms).some(uses));
}

/** Without repeats, and with the checks first if there are too many. */
function summarize(omitted: OmittedStep[]): OmittedStep[] {
  const distinct = [...new Map(omitted.map((step) => [`${step.source} ${step.step}`, step])).values()];
  if (distinct.length <= maxOmitted) return distinct;
  const rest = distinct.sort((a, b) => Number(b.isCheck) - Number(a.isCheck)).splice(maxOmitted - 1);
  const isCheck = rest.some((step) => step.isCheck);
  return [
    ...distinct,
    { source: ".github/workflows", step: `${rest.length} more steps`, reason: "of reasons like those above", isCheck },
  ];
}

function memoized<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    const id = JSON.stringify(key);
    const value = known.get(id) ?? compute(key);
    known.set(id, value);
    return value;
  };
}
