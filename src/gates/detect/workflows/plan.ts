// Sorts one job's steps into installs, checks and what is left out.
import { posix } from "node:path";
import type { ToolchainPin } from "../../../orchestrator/core/model/environment.ts";
import type { OmittedStep } from "../../../orchestrator/core/model/gate.ts";
import { unique } from "../../../util/lists.ts";
import { clip } from "../../../util/text.ts";
import type { Project } from "../detector.ts";
import { parseCommands } from "../parsers/shell.ts";
import { actionKind, equivalentScript } from "./actions.ts";
import { comparesTree, lastingPreparation, type Obstacle } from "./commands.ts";
import { Gaps, obstacleTo, obstacleToJob } from "./obstacles.ts";
import { hookInstallFor, hookSources, obstacleToHooks } from "./pre-commit.ts";
import { needsVirtualEnv, toxCalls, uvInstallFor, virtualEnvFor, withPythonOnPath } from "./python.ts";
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
  /** Undefined once the workflows have had more statements than Divisi reads. */
  meaning(statement: Statement): Promise<Meaning> | undefined;
  /** The variables of the services in the settings. Null when there are no services. */
  serviceVariables: string[] | null;
  /** The settings' own set-up will run in place of the installs. */
  hasSetup: boolean;
  setupReaches(url: URL): boolean;
  mask(text: string): string;
}

export async function planJob(job: Job, pins: ToolchainPin[], context: PlanContext): Promise<JobPlan> {
  const planner = new Planner(job, pins, context);
  const obstacle = obstacleToJob(job, context.serviceVariables !== null);
  if (obstacle) planner.omitted.push({ source: job.source, step: null, ...obstacle });
  else for (const step of job.steps) await planner.addStep(step);
  planner.dropFormatters();
  const { installs, checks, omitted, gaps } = planner;
  return { job, pins, installs, checks, omitted, lacksTools: gaps.lacksTools };
}

const npmGlobal = /^npm .*(?:-f?gf?|--global)(?: |$)/;

/** Where tools go that a runner would install for the whole system. */
const toolFolders: [RegExp, string][] = [
  [npmGlobal, "$HOME/.npm-global/bin"],
  [/^go install /, "$HOME/go/bin"],
  [/^cargo install /, "$HOME/.cargo/bin"],
  [/^uv tool install /, "$HOME/.local/bin"],
];

const maxScriptLength = 8192;
const tooLong: Obstacle = { kind: "checks", reason: "it is more than Divisi reads" };

class Planner {
  readonly installs: Task[] = [];
  readonly checks: Task[] = [];
  readonly omitted: OmittedStep[] = [];
  readonly gaps = new Gaps();
  readonly #surroundings: Surroundings;
  /** Preparation that waits for the next install or check, and that which every later check repeats. */
  #pending: Statement[] = [];
  readonly #lasting: Statement[] = [];
  /** The last step of which a download was left out. */
  #downloading: Step | undefined;

  constructor(
    private readonly job: Job,
    private readonly pins: ToolchainPin[],
    private readonly context: PlanContext,
  ) {
    this.#surroundings = new Surroundings(context.serviceVariables ?? [], context.mask);
  }

  async addStep(step: Step): Promise<void> {
    const script = step.action ? equivalentScript(step) : step.script;
    if (script === undefined) return this.#addAction(step);
    if (script.length > maxScriptLength) return this.#omit(script, tooLong, true);
    this.#surroundings.enter(step);
    const python = this.pins.find(({ tool }) => tool === "python")?.version;
    for (const piece of splitScript(portable(this.context.mask(script)))) {
      if (this.#surroundings.absorb(piece)) continue;
      const statement = this.#surroundings.statement(piece);
      const calls = await toxCalls(statement, python, this.context.project(statement.folder));
      for (const call of calls) await this.#add(call, step);
    }
  }

  /** Those that a `git diff` follows have become part of its check by now. */
  dropFormatters(): void {
    for (const task of this.checks.filter(({ onlyFormats }) => onlyFormats)) {
      this.checks.splice(this.checks.indexOf(task), 1);
      this.#omit(task.main.script, { kind: "optional", reason: "it passes however the code is formatted" }, false);
    }
  }

  #addAction({ action, ref, with: inputs, isOptional }: Step): void {
    const kind = actionKind(action);
    if (action === "actions/download-artifact") this.gaps.stopped = "it needs files that another job makes";
    if (kind === "plumbing") return;
    this.#omit(action, { kind, reason: "it needs an Actions runner" }, kind === "checks" && !isOptional);
    const named = kind === "installs" ? Object.values(inputs).map(({ value }) => value) : [];
    if (kind !== "reports") this.gaps.add([action.replace(/^[^/]*/, ""), ref, ...named].join(" "));
  }

  async #add(script: string, step: Step): Promise<void> {
    const meaning = await this.context.meaning(this.#surroundings.statement(script));
    if (!meaning) return this.#omit("its further steps", tooLong, true);
    const { kind, role } = meaning;
    if (kind === "plumbing" && !meaning.obstacle) return;
    // The rest of that step only unpacks and checks the download.
    if (step === this.#downloading && (kind === "preparation" || /\dsum |^install /.test(script))) return;
    const hooks = await hookSources(meaning, this.context.project(""));
    const obstacle =
      this.#obstacle(this.#surroundings.statement(script), meaning, step) ??
      obstacleToHooks(script, meaning, hooks, this.context.setupReaches);
    if (obstacle) return this.#leaveOut(script, meaning, obstacle, step);

    this.gaps.isAfterOmission = false;
    await this.#makeRoomFor(meaning);
    const main = await this.#forSandbox(this.#surroundings.statement(script), meaning);
    const startsServer = role === "other" && parseCommands(script).some(({ operator }) => operator === "&");
    if (kind === "preparation" || startsServer) {
      (lastingPreparation.test(script) ? this.#lasting : this.#pending).push(main);
      return;
    }
    const task = { ...meaning, main, statements: [...this.#lasting, ...this.#pending.splice(0), main] };
    if (kind === "install") this.installs.push(task);
    else await this.#addCheck(task);
    const hookInstall = hooks.length > 0 && hookInstallFor(main.script);
    if (hookInstall) await this.#addInstall({ ...main, script: hookInstall });
  }

  #obstacle(statement: Statement, meaning: Meaning, step: Step): Obstacle | undefined {
    const own = obstacleTo(statement, meaning, step);
    if (own) return own;
    const installsBuild = meaning.kind === "install" && /\bdist\b|\.(?:whl|tgz|tar\.gz)\b/.test(statement.script);
    const changesLater =
      meaning.installs.some(({ effect }) => effect === "change") && this.checks.some(({ role }) => role !== "build");
    if (installsBuild || changesLater) this.gaps.stopped ??= "the job has changed what is installed by then";
    const command = joinStatements([statement]);
    if (command.length > 2 * maxScriptLength) return tooLong;
    if (command.includes("\0")) return { kind: "checks", reason: "it holds a NUL, which no command can" };
    const reason =
      this.#surroundings.reasonAgainst(statement, meaning, step) ??
      this.gaps.reasonAgainst(
        statement,
        meaning,
        this.installs.flatMap(({ lines }) => lines),
      ) ??
      (this.context.mask(command) === command ? undefined : "it holds a secret");
    return reason === undefined ? undefined : { kind: "checks", reason };
  }

  #leaveOut(script: string, { kind, role, installs }: Meaning, obstacle: Obstacle, step: Step): void {
    const isVague = role === "other" || role === "build";
    const summarizes =
      role === "other" && /GITHUB_(?:STEP_SUMMARY|ENV|OUTPUT)|\blcov\b/.test(script) && !/\bexit\b/.test(script);
    const canFail = obstacle.kind === "checks" || (obstacle.kind !== "optional" && !isVague);
    const provides = kind === "install" || obstacle.kind === "installs";
    this.#omit(
      script,
      provides ? { ...obstacle, kind: "installs" } : obstacle,
      kind === "check" && canFail && !summarizes,
    );
    if (provides) this.gaps.add(script);
    if (obstacle.kind === "installs") this.#downloading = step;
    // Only Python has no manifest's install to stand in for a job's own.
    if (
      kind === "install" &&
      obstacle.kind !== "optional" &&
      installs.some(({ ecosystem }) => ecosystem === "python")
    ) {
      this.gaps.stopped ??= "it needs an install that is left out";
    }
    this.gaps.isAfterOmission = true;
    this.#pending = [];
  }

  async #addCheck(task: Task): Promise<void> {
    const { main } = task;
    const sync = this.context.project(main.folder).has("pyproject.toml") && uvInstallFor(main.script);
    if (sync && !this.installs.some(({ own }) => own.some((line) => line.startsWith("uv ")))) {
      const variables = Object.entries(main.variables).filter(([name]) => name.startsWith("UV_"));
      await this.#addInstall({ ...main, script: sync, variables: Object.fromEntries(variables) });
    }
    if (this.job.onlySetsUp && !/^(?:build|other)$/.test(task.role)) return;
    this.checks.push(comparesTree.test(main.script) && task.role === "other" ? this.#withWriters(task) : task);
  }

  /** Tracked files are restored after set-up and each gate, so `git diff` must share a gate with what it checks. */
  #withWriters(comparison: Task): Task {
    const { checks } = this;
    const lastReader = checks.findLastIndex(({ role }) => /^(?:test|types|lint)$/.test(role));
    const following = checks.splice(lastReader + 1);
    const builds = checks.filter(({ role }) => role === "build");
    if (following.length + builds.length === 0) following.push(...checks.splice(-1));
    const writers = following.length + builds.length > 0 ? [...builds, ...following] : this.installs.slice(-1);
    const [named = comparison] = following;
    return {
      ...named,
      role: named.role === "build" ? "other" : named.role,
      onlyFormats: false,
      statements: unique([...writers, comparison].flatMap(({ statements }) => statements)),
      work: [...following, comparison].flatMap(({ work }) => work),
    };
  }

  async #addInstall(main: Statement): Promise<void> {
    const meaning = await this.context.meaning(main);
    if (meaning) this.installs.push({ ...meaning, main, statements: [main] });
  }

  /** Gives what the statement installs a place that the sandbox can write to, and puts that on PATH. */
  async #makeRoomFor({ lines }: Meaning): Promise<void> {
    const path = toolFolders.flatMap(([pattern, folder]) => (lines.some((line) => pattern.test(line)) ? folder : []));
    this.#surroundings.provide({ path });
    if (!needsVirtualEnv([...this.installs.flatMap((install) => install.lines), ...lines])) return;
    const scripts = this.job.steps.map((step) => equivalentScript(step) ?? step.script);
    const { script, ...provided } = virtualEnvFor(scripts, this.job.onlySetsUp || this.context.hasSetup);
    await this.#addInstall({ script, folder: "", variables: {}, path: [], pipefail: false });
    this.#surroundings.provide(provided);
  }

  async #forSandbox(written: Statement, { lines, role }: Meaning): Promise<Statement> {
    const { script, folder, variables } = written;
    // Otherwise `go test | go-junit-report` could never fail.
    const statement = { ...written, pipefail: written.pipefail || (role === "test" && !script.includes("\n")) };
    // A script file with no `#!` line is run by the shell that starts it, which on GitHub is bash.
    const file = await this.context.project(folder).text(posix.normalize(/^[\w.-]*\/\S+/.exec(script)?.[0] ?? ""));
    if (file && !file.startsWith("#!") && !file.includes("\0")) return { ...statement, script: `bash ${script}` };
    if (lines.some((line) => npmGlobal.test(line))) {
      return { ...statement, variables: { ...variables, npm_config_prefix: '"$HOME/.npm-global"' } };
    }
    // The lock file that such an install writes would be missing when the install is reused.
    const writesLock =
      /^npm (?:i|install)(?: --(?!prefix|\S*package-lock)\S+)*$/.test(script) &&
      !this.context.project(folder).has("package-lock.json", "npm-shrinkwrap.json");
    return writesLock ? { ...statement, script: `${script} --no-package-lock` } : statement;
  }

  #omit(text: string, { kind, reason }: Obstacle, isCheck: boolean): void {
    const { source, onlySetsUp } = this.job;
    this.gaps.lacksTools ||= kind === "installs";
    this.omitted.push({ source, step: stepLabel(text), reason, isCheck: isCheck && !onlySetsUp });
  }
}

/** Without the name of the toolchain, which is a pin, and with shorthands spelled out, which older versions lack. */
function portable(script: string): string {
  return withPythonOnPath(script)
    .replaceAll("cargo +stable ", "cargo ")
    .replace(/^pnpm ci(?= |$)/gm, "pnpm install --frozen-lockfile")
    .replace(/^npm (?:cit|install-ci-test)$/gm, "npm ci && npm test")
    .replace(/^npm (?:it|install-test)$/gm, "npm install && npm test");
}

export function stepLabel(script: string): string {
  return clip(
    script
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean)
      .join("; "),
    160,
    "…",
  );
}
