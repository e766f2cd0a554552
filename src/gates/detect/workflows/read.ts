// Reads a tree's pull request workflows into plain jobs: one for each Linux leg, with every expression and local call resolved.
import { posix } from "node:path";
import type { OmittedStep } from "../../../orchestrator/core/model/gate.ts";
import { parseYaml } from "../../../util/documents.ts";
import type { Project } from "../detector.ts";
import { holds, interpolate, type Resolved, resolveValue, type Scope } from "./expressions.ts";
import { expandMatrix, type Leg } from "./matrix.ts";
import { CompositeAction, type JobFile, type StepFile, type Trigger, WorkflowFile } from "./schema.ts";

export interface Job {
  id: string;
  /** The workflow and the job's id. The legs of a matrix share it. */
  source: string;
  leg: Leg;
  /** The workflow's `paths` filter. */
  paths: string[] | undefined;
  /** It is Copilot's set-up, which holds no checks. */
  onlySetsUp: boolean;
  /** Its failure does not fail the pull request. */
  isOptional: boolean;
  services: string[];
  /** It checks nothing out, though another job of its workflow does. */
  lacksCheckout: boolean;
  hasContainer: boolean;
  hasEnvironment: boolean;
  steps: Step[];
}

export interface Step {
  /** In lower case, without its version. Empty for a script. */
  action: string;
  /** What follows the action's `@`. */
  ref: string;
  with: Record<string, Resolved>;
  script: string;
  shell: string;
  /** As written: relative to the root, or under `$GITHUB_WORKSPACE`. */
  folder: string;
  /** From the workflow and the job. */
  inheritedEnv: Record<string, Resolved>;
  env: Record<string, Resolved>;
  isOptional: boolean;
}

const limits = { workflows: 100, fileLength: 256 * 1024, depth: 4, legs: 2000, steps: 10_000, text: 16 * 1024 ** 2 };
const copilotSetup = "copilot-setup-steps";
const otherPlatform = /windows|\bwin|mac-?os|darwin|\barm|aarch64|s390x|ppc64|riscv|bsd|gpu/i;

export async function readJobs(root: Project): Promise<{ jobs: Job[]; omitted: OmittedStep[] }> {
  const reader = new Reader(root);
  const files = root.paths.filter((path) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(path)).sort();
  for (const [index, file] of files.entries()) {
    try {
      if (index >= limits.workflows) throw new TooLarge();
      await reader.readWorkflow(file);
    } catch (error) {
      // A YAML alias that holds itself makes `JSON.stringify` throw a TypeError, and deep nesting a RangeError.
      if (![TooLarge, TypeError, RangeError].some((kind) => error instanceof kind)) throw error;
      reader.omit(file, null, "it is too large or too deeply nested for Divisi to read");
    }
  }
  return { jobs: reader.jobs, omitted: reader.omitted };
}

class TooLarge extends Error {}

/** What a workflow gets from its trigger, or from the job that calls it. */
type Caller = Pick<Job, "paths" | "onlySetsUp" | "isOptional" | "leg"> & Pick<Scope, "inputs"> & { depth: number };

/** What the steps of a job or a composite action get from it. */
type Parent = Scope & Pick<Step, "isOptional"> & { defaults: JobFile["defaults"]; depth: number };

class Reader {
  readonly jobs: Job[] = [];
  readonly omitted: OmittedStep[] = [];
  readonly #left = { ...limits };
  readonly #documents = new Map<string, unknown>();

  constructor(private readonly root: Project) {}

  async readWorkflow(file: string): Promise<void> {
    const workflow = WorkflowFile.safeParse(await this.#document(file)).data;
    if (!workflow) {
      const text = await this.root.text(file);
      const isCheck = /^[^#\n]*\bpull_request\b/m.test(text.slice(0, limits.fileLength));
      if (/^\s*[^#\s]/m.test(text.slice(0, limits.fileLength))) {
        this.omit(file, null, "Divisi cannot read it as a workflow", isCheck);
      }
      return;
    }
    const onlySetsUp = posix.parse(file).name === copilotSetup;
    const trigger = triggerOnChanges(workflow);
    if (!onlySetsUp && !trigger) return;
    const paths = onlySetsUp ? undefined : trigger?.paths;
    await this.#addJobs(file, workflow, { paths, onlySetsUp, isOptional: false, leg: {}, inputs: {}, depth: 0 });
  }

  omit(source: string, step: string | null, reason: string, isCheck: boolean = true): void {
    this.omitted.push({ source, step, reason, isCheck });
  }

  async #addJobs(file: string, workflow: WorkflowFile, caller: Caller): Promise<void> {
    const outer: Scope = { matrix: {}, env: {}, inputs: caller.inputs };
    const skipped = skippedJobs(workflow, outer);
    for (const [id, job] of Object.entries(workflow.jobs)) {
      if (caller.onlySetsUp ? id !== copilotSetup : skipped.has(id)) continue;
      const source = `${file} (${id})`;
      const matrix = resolveValue(job.strategy.matrix, outer);
      const legs = matrix.unknown.length > 0 ? [] : expandMatrix(matrix.value);
      this.#spend("legs", legs.length);
      this.#spend("text", legs.length * JSON.stringify({ ...job, steps: [], strategy: {} }).length);
      const onLinux = legs.filter(
        (leg) => !otherPlatform.test(JSON.stringify(resolveValue(job["runs-on"], { ...outer, matrix: leg }).value)),
      );
      if (legs.length === 0) this.omit(source, null, "its matrix is computed during the run, or is too large");
      else if (onLinux.length === 0) this.omit(source, null, "it does not run on a plain Linux runner");

      for (const leg of onLinux) {
        const scope = { ...outer, matrix: leg };
        const isOptional = caller.isOptional || continuesOnError(job, scope);
        const inherited = { ...caller, isOptional, leg: { ...caller.leg, ...leg } };
        if (job.uses) {
          await this.#addCalledJobs(source, job.uses, resolveAll(job.with, scope), inherited);
          continue;
        }
        const env = this.#variables(workflow.env, scope);
        Object.assign(env, this.#variables(job.env, { ...scope, env }));
        const defaults = { ...workflow.defaults, ...job.defaults };
        this.jobs.push({
          ...inherited,
          id,
          source,
          services: Object.keys(job.services),
          lacksCheckout: !checksOut(job) && Object.values(workflow.jobs).some(checksOut),
          hasContainer: Boolean(resolveValue(job.container, scope).value),
          hasEnvironment: Boolean(resolveValue(job.environment, scope).value),
          steps: await this.#steps(job.steps, { ...scope, env, defaults, isOptional, depth: 0 }),
        });
      }
    }
  }

  async #addCalledJobs(source: string, uses: string, given: Scope["inputs"], caller: Caller): Promise<void> {
    if (!uses.startsWith("./")) return this.omit(source, uses, "it is a workflow of another repository");
    const file = posix.normalize(uses);
    const workflow = WorkflowFile.safeParse(await this.#document(file)).data;
    if (!workflow) return this.omit(source, uses, "Divisi cannot read it as a workflow");
    if (caller.depth >= limits.depth) throw new TooLarge();
    const inputs = { ...resolveAll(workflow.on.workflow_call?.inputs ?? {}, emptyScope), ...given };
    await this.#addJobs(file, workflow, { ...caller, inputs, depth: caller.depth + 1 });
  }

  async #steps(files: StepFile[], parent: Parent): Promise<Step[]> {
    this.#spend("steps", files.length);
    const steps: Step[] = [];
    // What earlier steps wrote to $GITHUB_ENV, for expressions. The commands get it from the scripts themselves.
    const written: Scope["env"] = {};
    for (const file of files) {
      const outer = { ...parent, env: { ...parent.env, ...written } };
      const env = this.#variables(file.env, outer);
      const scope = { ...outer, env: { ...outer.env, ...env } };
      if (!runs(file.if, scope)) continue;
      const isOptional = parent.isOptional || continuesOnError(file, scope);
      const given = this.#variables(file.with, scope);
      const composite = await this.#compositeAction(file.uses ?? "");
      if (composite) {
        if (parent.depth >= limits.depth) throw new TooLarge();
        const inputs = { ...this.#variables(textsOf(composite.inputs), scope), ...given };
        const inner = { ...scope, inputs, isOptional, defaults: {}, depth: parent.depth + 1 };
        steps.push(...(await this.#steps(composite.runs.steps, inner)));
        continue;
      }
      const [action = "", ref = ""] = (file.uses ?? "").split("@");
      const script = this.#text((file.run ?? "").replaceAll("\r\n", "\n"), scope);
      const folder = this.#text(file["working-directory"] ?? parent.defaults["working-directory"] ?? "", scope);
      Object.assign(written, writtenVariables(script.value));
      steps.push({
        action: action.toLowerCase(),
        ref,
        with: given,
        script: script.value.trim(),
        shell: this.#text(file.shell ?? parent.defaults.shell ?? "", scope).value,
        folder: folder.value,
        inheritedEnv: parent.env,
        env,
        isOptional,
      });
    }
    return steps;
  }

  async #compositeAction(uses: string): Promise<ReturnType<typeof CompositeAction.parse> | undefined> {
    if (!uses.startsWith("./")) return undefined;
    const file = ["action.yml", "action.yaml"]
      .map((name) => posix.join(uses, name))
      .find((path) => this.root.has(path));
    return file ? CompositeAction.safeParse(await this.#document(file)).data : undefined;
  }

  #variables(texts: Record<string, string>, scope: Scope): Record<string, Resolved> {
    return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, this.#text(text, scope)]));
  }

  #text(text: string, scope: Scope): Resolved {
    this.#spend("text", text.length + textOverhead * text.split("${{").length);
    const resolved = interpolate(text, scope);
    this.#spend("text", resolved.value.length);
    return resolved;
  }

  async #document(file: string): Promise<unknown> {
    if (!this.#documents.has(file)) {
      const text = await this.root.text(file);
      if (text.length > limits.fileLength) throw new TooLarge();
      this.#documents.set(file, parseYaml(text));
    }
    return this.#documents.get(file);
  }

  #spend(budget: "legs" | "steps" | "text", amount: number): void {
    this.#left[budget] -= amount;
    if (this.#left[budget] < 0) throw new TooLarge();
  }
}

/** For each text and expression, so that very many short ones use up the budget too. */
const textOverhead = 100;
const emptyScope: Scope = { matrix: {}, env: {}, inputs: {} };

/** A condition that only a real run could settle usually asks whether the job is worth running, so it counts as met. */
function runs(condition: string | undefined, scope: Scope): boolean {
  return !condition || holds(condition, scope) !== false;
}

/** What starts a workflow when a pull request gets a commit. The checks of a push to its branch show on it too. */
function triggerOnChanges({ on: { pull_request: pull, push } }: WorkflowFile): Trigger | undefined {
  if (pull && (pull.types?.some((type) => /^(?:opened|synchronize)$/.test(type)) ?? true)) return pull;
  if (!push) return undefined;
  const isWildcard = (glob: string): boolean => /^\*\*?$/.test(glob);
  if (push.branches) return push.branches.some(isWildcard) ? push : undefined;
  if (push["branches-ignore"]) return push["branches-ignore"].some(isWildcard) ? undefined : push;
  return push.tags || push["tags-ignore"] ? undefined : push;
}

/** A job that needs a skipped one is skipped too, unless its condition asks for the others' status. */
function skippedJobs({ jobs }: WorkflowFile, scope: Scope): Set<string> {
  const entries = Object.entries(jobs);
  const skipped = new Set(entries.flatMap(([id, job]) => (runs(job.if, scope) ? [] : id)));
  const dependent = entries.filter(([, job]) => !/\b(?:always|cancelled|failure)\(/.test(job.if ?? ""));
  for (const cause of skipped) for (const [id, { needs }] of dependent) if (needs?.includes(cause)) skipped.add(id);
  return skipped;
}

function checksOut({ steps }: JobFile): boolean {
  return steps.some(({ uses }) => uses?.includes("checkout"));
}

function continuesOnError({ "continue-on-error": condition }: JobFile | StepFile, scope: Scope): boolean {
  return condition !== undefined && holds(condition, scope) === true;
}

function resolveAll(values: Record<string, unknown>, scope: Scope): Scope["inputs"] {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, resolveValue(value, scope)]));
}

function textsOf(values: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));
}

function writtenVariables(script: string): Scope["env"] {
  const lines = script.split("\n").filter((line) => line.includes("GITHUB_ENV"));
  return Object.fromEntries(
    lines.flatMap((line) => {
      const [, name, value = ""] = /^\s*echo ["']?(\w+)=([^>]*)>>/.exec(line) ?? [];
      if (!name) return [];
      const isLiteral = !/[$`\\]/.test(value) && !/^\s/.test(line);
      return [[name, { value: value.trim().replace(/["']/g, ""), unknown: isLiteral ? [] : [`env.${name}`] }]];
    }),
  );
}
