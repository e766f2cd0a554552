// Sorts one job's steps into installs, checks and what is left out.

import type { ToolchainPin } from "../../../orchestrator/core/model/environment.ts";
import type { OmittedStep } from "../../../orchestrator/core/model/gate.ts";
import { clip } from "../../../util/text.ts";
import type { Project } from "../detector.ts";
import { parseCommands, stripWrappers } from "../parsers/shell.ts";
import { actionKind, equivalentScript, jobObstacle } from "./actions.ts";
import { cargoCommand, comparesTree, crossBuild, lastingPreparation, type Obstacle, usualProgram } from "./commands.ts";
import { makesVirtualEnv, needsVirtualEnv, toxCalls, uvInstallFor, virtualEnvFor, withPythonOnPath } from "./python.ts";
import type { Job, Step } from "./read.ts";
import { joinStatements, type Statement, splitScript } from "./script.ts";
import type { Meaning } from "./statements.ts";
import { Surroundings } from "./surroundings.ts";

/** An install or a check. */
export interface Task extends Meaning {
  /** The statement that it is named and judged by. */
  main: Statement;
  /** That one, with those that must run in the same process or on the same files. */
  statements: Statement[];
}

export interface JobPlan {
  job: Job;
  pins: ToolchainPin[];
  installs: Task[];
  checks: Task[];
  omitted: OmittedStep[];
  /** A step that installs something was left out. */
  lacksTools: boolean;
}

export interface PlanContext {
  project(folder: string): Project;
  meaning(statement: Statement): Promise<Meaning>;
  /** The variables of the services in the settings. Null when there are no services. */
  serviceVariables: string[] | null;
  mask(text: string): string;
}

export async function planJob(job: Job, pins: ToolchainPin[], context: PlanContext): Promise<JobPlan> {
  const planner = new Planner({ job, pins, installs: [], checks: [], omitted: [], lacksTools: false }, context);
  const obstacle = wholeJobObstacle(job, context);
  if (obstacle) planner.plan.omitted.push({ source: job.source, step: "the job", ...obstacle });
  else for (const step of job.steps) await planner.addStep(step);
  return planner.plan;
}

function wholeJobObstacle(job: Job, context: PlanContext): Pick<OmittedStep, "reason" | "isCheck"> | undefined {
  const isNamed = (pattern: RegExp): boolean => pattern.test(job.id) && !/test|check|lint|build|verify/i.test(job.id);
  if (job.isOptional) return { reason: "CI lets it fail", isCheck: false };
  if (isNamed(/deploy|publish|release/i)) return { reason: "it deploys or publishes", isCheck: false };
  if (isNamed(/bench|codspeed/i)) return { reason: "it measures speed", isCheck: false };
  if (job.hasEnvironment) return { reason: "it needs a deployment environment", isCheck: /test|e2e/i.test(job.id) };
  if (job.hasContainer) return { reason: "it runs in a container image of its own", isCheck: true };
  if (job.services.length > 0 && !context.serviceVariables) {
    const reason = `it needs service containers (${job.services.join(", ")}); to have it run, start those servers under \`services\` in the settings`;
    return { reason, isCheck: true };
  }
  return job.steps.map(jobObstacle).find(Boolean);
}

/** Where tools go that a runner would install for the whole system. */
const toolFolders: [RegExp, Partial<Statement>][] = [
  [
    /^npm .*(?:-f?gf?|--global)(?: |$)/,
    { path: ["$HOME/.npm-global/bin"], variables: { npm_config_prefix: '"$HOME/.npm-global"' } },
  ],
  [/^go install /, { path: ["$HOME/go/bin"] }],
  [/^cargo install /, { path: ["$HOME/.cargo/bin"] }],
  [/^uv tool install /, { path: ["$HOME/.local/bin"] }],
];

const maxStatementsInStep = 100;
const maxLineLength = 4096;

class Planner {
  readonly #surroundings: Surroundings;
  /** Preparation that waits for the next install or check, and that which every later check repeats. */
  #pending: Statement[] = [];
  readonly #lasting: Statement[] = [];
  /** The words of the left-out steps that install something. */
  readonly #missing = new Set<string>();
  /** Why nothing further in the job can run. */
  #stopped: string | undefined;
  #previousWasOmitted = false;
  /** The last step of which a download was left out. */
  #downloading: Step | undefined;
  #hasVirtualEnv = false;

  constructor(
    readonly plan: JobPlan,
    private readonly context: PlanContext,
  ) {
    this.#surroundings = new Surroundings(context.serviceVariables ?? []);
  }

  async addStep(step: Step): Promise<void> {
    const script = step.action ? equivalentScript(step) : step.script.value;
    if (script === undefined) return this.#addAction(step);
    const pieces = splitScript(this.#portable(script));
    if (pieces.length > maxStatementsInStep || script.split("\n").some(({ length }) => length > maxLineLength)) {
      return this.#omit(script, { kind: "checks", reason: "it is too long for Divisi to read" }, step);
    }
    this.#surroundings.enter(step);
    const python = this.plan.pins.find(({ tool }) => tool === "python")?.version;
    for (const piece of pieces) {
      if (step.script.unknown.length === 0 && this.#surroundings.absorb(piece)) continue;
      const { variables, folder } = this.#surroundings.statement(piece);
      for (const call of await toxCalls(piece, variables, python, this.context.project(folder)))
        await this.#add(call, step);
    }
  }

  #portable(script: string): string {
    return withPythonOnPath(this.context.mask(script))
      .replace(/\bcargo \+stable /g, "cargo ")
      .replace(/^npm (?:cit|install-ci-test)$/gm, "npm ci && npm test")
      .replace(/^npm (?:it|install-test)$/gm, "npm install && npm test");
  }

  #addAction(step: Step): void {
    const kind = actionKind(step.action);
    if (step.action === "actions/download-artifact") this.#stopped = "it needs files that another job makes";
    else if (kind !== "plumbing") this.#omit(step.action, { kind, reason: "it needs an Actions runner" }, step);
    const inputs = Object.values(step.with).map(({ value }) => value);
    if (kind === "installs" || kind === "checks")
      this.#noteMissing(
        [step.action.replace(/^[^/]*/, ""), step.ref, ...(kind === "installs" ? inputs : [])].join(" "),
      );
  }

  async #add(script: string, step: Step): Promise<void> {
    const meaning = await this.context.meaning(this.#surroundings.statement(script));
    if (meaning.kind === "plumbing" && !meaning.obstacle) return;
    // The rest of that step only unpacks and checks the download.
    const handlesDownload =
      meaning.kind === "preparation" || (meaning.role === "other" && /sum\b|^\S*install/.test(script));
    if (step === this.#downloading && handlesDownload) return;
    const obstacle = this.#obstacle(this.#surroundings.statement(script), meaning, step);
    if (obstacle) {
      const installs = meaning.kind === "install" || obstacle.kind === "installs";
      if (installs) this.#noteMissing(script);
      if (obstacle.kind === "installs") this.#downloading = step;
      const summarizes = meaning.role === "other" && /GITHUB_STEP_SUMMARY|\blcov\b/.test(script);
      const checks =
        meaning.kind === "check" &&
        !summarizes &&
        (obstacle.kind === "checks" || !/^(?:other|build)$/.test(meaning.role));
      this.#omit(script, { ...obstacle, kind: checks ? "checks" : installs ? "installs" : "reports" }, step);
      this.#previousWasOmitted = true;
      this.#pending = [];
      return;
    }

    this.#provideFolders(meaning);
    const main = this.#surroundings.statement(meaning.kind === "check" ? script : this.#lockless(script));
    if (meaning.kind === "preparation" || /(?<!&)&$/.test(script)) {
      (lastingPreparation.test(script) ? this.#lasting : this.#pending).push(main);
      return;
    }
    const task = { ...meaning, main, statements: [...this.#lasting, ...this.#pending.splice(0), main] };
    this.#previousWasOmitted = false;
    if (meaning.kind === "install") this.plan.installs.push(task);
    else await this.#addCheck(task);
  }

  async #addCheck(task: Task): Promise<void> {
    const { checks, installs, job } = this.plan;
    const sync = uvInstallFor(task.main.script);
    const isProject = this.context.project(task.main.folder).has("pyproject.toml");
    if (sync && isProject && !installs.some(({ own }) => own.some((line) => line.startsWith("uv ")))) {
      const variables = Object.entries(task.main.variables).filter(([name]) => name.startsWith("UV_"));
      await this.#addInstall({ ...task.main, script: sync, variables: Object.fromEntries(variables) });
    }
    if (job.onlySetsUp && !/^(?:build|other)$/.test(task.role)) return;
    if (!comparesTree.test(task.main.script) || task.work.length > 3) return void checks.push(task);

    // Tracked files are restored after each gate, so the comparison must be in one gate with what it checks.
    const lastReader = checks.findLastIndex(({ role }) => /^(?:test|types|lint)$/.test(role));
    const writers = checks.splice(Math.min(lastReader + 1, checks.length - 1));
    const [first = task] = writers;
    const statements = [...new Set([...writers, task].flatMap((each) => each.statements))];
    checks.push({
      ...first,
      statements,
      role: first.role === "build" ? "other" : first.role,
      work: [...writers, task].flatMap(({ work }) => work),
    });
  }

  async #addInstall(main: Statement): Promise<void> {
    this.plan.installs.push({ ...(await this.context.meaning(main)), kind: "install", main, statements: [main] });
  }

  /** The lock file that such an install writes would be missing when the install is reused. */
  #lockless(script: string): string {
    const project = this.context.project(this.#surroundings.statement(script).folder);
    const writesLock = /^npm (?:i|install)(?: --(?!prefix|global|\S*package-lock)\S+)*$/.test(script);
    return writesLock && !project.has("package-lock.json", "npm-shrinkwrap.json")
      ? `${script} --no-package-lock`
      : script;
  }

  #provideFolders({ lines, ...meaning }: Meaning): void {
    for (const [pattern, folders] of toolFolders) {
      if (lines.some((line) => pattern.test(line))) this.#surroundings.provide(folders);
    }
    const isOwn = meaning.programs.some((program) => /^(?:poetry|pdm|pipenv|tox)$/.test(program));
    this.#hasVirtualEnv ||= lines.some((line) => makesVirtualEnv.test(line));
    if (this.#hasVirtualEnv || isOwn || !lines.some((line) => needsVirtualEnv.test(line))) return;
    this.#hasVirtualEnv = true;
    const scripts = this.plan.job.steps.map((step) => equivalentScript(step) ?? step.script.value);
    const installLines = scripts
      .flatMap((script) => script.split("\n"))
      .filter((line) => /install|make |\.sh\b/.test(line));
    // Copilot's set-up has no checks of its own, so it adds to the environment of the manifest's gates.
    const { onlySetsUp } = this.plan.job;
    const venv = onlySetsUp ? "$GITHUB_WORKSPACE/.venv" : virtualEnvFor(installLines);
    const script = onlySetsUp ? "python3 -m venv --system-site-packages .venv" : `python3 -m venv "${venv}"`;
    const main = { script, folder: "", variables: {}, path: [], pipefail: false };
    this.plan.installs.push({
      ...meaning,
      lines: [],
      own: [],
      installs: [],
      kind: "install",
      main,
      statements: [main],
    });
    // Not for every job: Poetry would install the project over itself.
    const usesUv = scripts.some((script) => /\buv pip\b/.test(script));
    this.#surroundings.provide({ path: [`${venv}/bin`], ...(usesUv && { variables: { VIRTUAL_ENV: `"${venv}"` } }) });
  }

  #obstacle(statement: Statement, meaning: Meaning, step: Step): Pick<Obstacle, "kind" | "reason"> | undefined {
    const { script } = statement;
    const { kind, role, installs, work } = meaning;
    const checks = (reason: string | undefined): Pick<Obstacle, "kind" | "reason"> | undefined =>
      reason === undefined ? undefined : { kind: "checks", reason };
    if (meaning.obstacle) return meaning.obstacle;
    if (
      kind === "check" &&
      (step.isOptional || (/\|\| *(?:true|:|exit 0)$/.test(script) && work.every(({ mayFail }) => mayFail)))
    ) {
      return { kind: "reports", reason: letsItFail };
    }
    const usesBuild = kind === "install" && /\bdist\/|\.(?:whl|tgz|tar\.gz)\b|(?:--find-links|-f)[ =]dist/.test(script);
    const changesLater =
      installs.some(({ effect }) => effect === "change") && this.plan.checks.some((check) => check.role !== "build");
    if (usesBuild || changesLater) this.#stopped ??= "it runs after the job changes what is installed";
    const needs =
      kind !== "check" ? "nothing" : role === "other" ? "anything" : role === "test" ? "named secrets" : "nothing";
    const command = joinStatements([statement]);
    return (
      checks(this.#stopped ?? this.#surroundings.obstacle(statement, step, needs)) ??
      checks(crossBuild.test(command) ? "it builds for another platform" : undefined) ??
      checks(this.context.mask(command) === command ? undefined : "it holds a secret") ??
      checks(this.#missingProgram(statement, meaning)) ??
      checks(this.#previousWasOmitted && comparesTree.test(script) ? "it checks a step that is left out" : undefined) ??
      (/^exit\b/m.test(meaning.own.join("\n")) && work.length === 1
        ? { kind: "reports", reason: "it only passes on another step's result" }
        : undefined)
    );
  }

  /** A program that only a left-out step, or the runner's image, would have provided. */
  #missingProgram({ script }: Statement, { lines }: Meaning): string | undefined {
    const installed = [
      ...this.plan.installs.flatMap((install) => install.lines),
      ...lines.filter((line) => / install /.test(line)),
    ].join(" ");
    const subcommands = lines
      .flatMap((line) => /^cargo ([a-z][\w-]*)/.exec(line)?.[1] ?? [])
      .filter((name) => !cargoCommand.test(name));
    const unusual = (names: string[]): string[] =>
      names.filter((name) => /^[\w.+-]+$/.test(name) && !usualProgram.test(name));
    const called = unusual(lines.map((line) => line.split(" ")[0] ?? ""));
    // With Python, the project's own dependencies bring programs of any name.
    const direct =
      this.#hasVirtualEnv || script.includes("\n")
        ? []
        : unusual(
            parseCommands(script).map(({ words }) =>
              words.includes("npx") || /^(?:uv|poetry|pnpm|npm|yarn)$/.test(words[0] ?? "")
                ? ""
                : (stripWrappers(words)[0] ?? ""),
            ),
          );
    const name = [
      ...subcommands.filter((name) => !this.#isCargoAlias(name)).map((name) => `cargo-${name}`),
      ...called.filter((name) => this.#missing.has(name.toLowerCase())),
      ...(this.plan.lacksTools ? direct : []),
      ...called.filter((name) => /^(?:golangci-lint|staticcheck|gotestsum)$/.test(name)),
    ].find((name) => !installed.includes(name));
    return name && `it needs \`${name}\`, which no step that Divisi runs installs`;
  }

  #isCargoAlias(name: string): boolean {
    return name === "xtask" && this.context.project("").has(".cargo/config.toml", ".cargo/config");
  }

  #noteMissing(text: string): void {
    const words = text.toLowerCase().split(/[^\w+-]+/);
    for (const word of words) {
      for (const name of [word, word.replace(/^(?:setup|install|action)-|-(?:action|setup|installer)$/g, "")])
        this.#missing.add(name);
    }
  }

  #omit(text: string, { kind, reason }: Pick<Obstacle, "kind" | "reason">, step: Step): void {
    this.plan.lacksTools ||= kind === "installs";
    const isCheck = kind === "checks" && !step.isOptional && reason !== letsItFail && !this.plan.job.onlySetsUp;
    this.plan.omitted.push({ source: this.plan.job.source, step: stepLabel(this.context.mask(text)), reason, isCheck });
  }
}

const letsItFail = "CI lets it fail";

export function stepLabel(script: string): string {
  return clip(script.trim().replace(/\s*\n\s*/g, "; "), 160, "…");
}
