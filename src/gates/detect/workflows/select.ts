// Chooses, from all jobs and legs, the installs and checks that one checkout can run, each once.
import type { ToolchainPin } from "../../../orchestrator/core/model/environment.ts";
import type { OmittedStep } from "../../../orchestrator/core/model/gate.ts";
import { unique } from "../../../util/lists.ts";
import { type JobPlan, stepLabel, type Task } from "./plan.ts";
import { joinStatements } from "./script.ts";
import { writesFile } from "./statements.ts";
import { distance, isUnusual, newest, versionRank } from "./versions.ts";

export interface Selection {
  installs: Chosen[];
  /** The main job's builds before its first check. */
  builds: Chosen[];
  checks: Check[];
  omitted: OmittedStep[];
  toolchains: ToolchainPin[];
}

export interface Chosen {
  task: Task;
  plan: JobPlan;
}

export interface Check extends Chosen {
  /** The checks before it in its job. */
  after: Check[];
  /** It also stands for a check of another job. */
  isShared: boolean;
}

const maxChecks = 30;

export function selectTasks(plans: JobPlan[], preferred: Map<string, string>, hasSetup: boolean): Selection {
  const oddness = (plan: JobPlan): number => oddnessOf(plan, preferred);
  const jobs = unique(plans.map(({ job }) => job.source)).map((source) =>
    plans.filter(({ job }) => job.source === source).sort((a, b) => oddness(a) - oddness(b)),
  );
  const checking = jobs.filter(([first]) => !first?.job.onlySetsUp);
  const candidates = checking.flatMap(
    (legs) => legs.find(hasTests) ?? legs.find(({ checks }) => checks.length > 0) ?? [],
  );
  const rank = (plan: JobPlan): number =>
    oddness(plan) + (hasTests(plan) ? 0 : 4 * newest) + (isForCoverage(plan) || plan.job.paths ? 3 : 0);
  const [main] = candidates.sort((a, b) => rank(a) - rank(b));

  const selector = new Selector(main, plans, preferred);
  // A set-up that fails stops the run, so a build that may lack a tool stays a gate.
  if (main && !main.lacksTools && !hasSetup) selector.buildInSetup(main);
  // Linters go first, so that they do not see what the tests leave behind.
  const turn = (legs: JobPlan[]): number => (main && legs.includes(main) ? 1 : legs.some(hasTests) ? 2 : 0);
  for (const legs of checking.sort((a, b) => turn(a) - turn(b))) {
    const [first, ...others] = main && legs.includes(main) ? unique([main, ...legs]) : legs;
    if (first) selector.addJob(first, others);
  }
  for (const [first] of jobs) if (first?.job.onlySetsUp) selector.addSetupJob(first);
  return selector.finish();
}

const hasTests = ({ checks }: JobPlan): boolean => checks.some(({ role }) => role === "test");
const isForCoverage = ({ job }: JobPlan): boolean => /cover|codecov/i.test(job.id) && !/test/i.test(job.id);
const isPerVersion = ({ role, task }: Task): boolean =>
  /^(?:test|doctest|build)$/.test(role) || (role === "other" && !task);
const oddValue = /nightly|beta|canary|\b(?:main|master|next|dev|pre|min\w*|lowest|oldest|legacy)\b/i;

/** Zero for the leg that a developer would run. */
function oddnessOf({ job, pins }: JobPlan, preferred: Map<string, string>): number {
  const versions = pins.reduce((sum, pin) => sum + distance(pin, preferred), 0);
  return (
    versions + (job.isOptional ? 100 * newest : 0) + (oddValue.test(JSON.stringify(Object.values(job.leg))) ? 0.1 : 0)
  );
}

class Selector {
  readonly #selection: Selection = { installs: [], builds: [], checks: [], omitted: [], toolchains: [] };
  readonly #taken: JobPlan[] = [];

  constructor(
    private readonly main: JobPlan | undefined,
    private readonly plans: JobPlan[],
    private readonly preferred: Map<string, string>,
  ) {
    if (main) this.#take(main);
  }

  buildInSetup(plan: JobPlan): void {
    const first = plan.checks.findIndex((task) => !preparesChecks(task));
    this.#selection.builds.push(...plan.checks.slice(0, Math.max(first, 0)).map((task) => ({ task, plan })));
  }

  addJob(first: JobPlan, otherLegs: JobPlan[]): void {
    const mismatch = this.#mismatch(first);
    const isCheck = ({ isCheck }: OmittedStep): boolean => isCheck;
    this.#selection.omitted.push(...first.omitted);
    const isRepeat = (task: Task): boolean => isForCoverage(first) && first !== this.main && task.role === "test";
    const wanted = first.checks.filter((task) => !mismatch || (!mismatch.isTotal && !isPerVersion(task)));
    if (first.checks.some(isRepeat)) {
      const linters = wanted.filter(({ role }) => /^(?:lint|types|format)$/.test(role));
      const others = first.checks.filter((task) => !linters.includes(task));
      this.#omit(first, others, "it runs the tests again, to measure coverage", /fail.under|check-coverage/);
      this.#addChecks(first, linters);
    } else {
      if (mismatch)
        this.#omit(
          first,
          first.checks.filter((task) => !wanted.includes(task)),
          mismatch.reason,
        );
      this.#addChecks(first, wanted);
    }

    for (const leg of otherLegs) {
      if (leg.job.isOptional || this.#mismatch(leg)?.isTotal) continue;
      // Another version, of the toolchain or of a dependency, adds only the checks that are not run for each version.
      const isSameBase =
        JSON.stringify(leg.pins) === JSON.stringify(first.pins) && installsOf(leg) === installsOf(first);
      const added = leg.checks.filter((task) => (isSameBase || !isPerVersion(task)) && !this.#twin(task, leg));
      const isNew = (step: OmittedStep): boolean =>
        isCheck(step) &&
        !/another (?:platform|toolchain)/.test(step.reason) &&
        !first.omitted.some((other) => withoutNumbers(other.step ?? "") === withoutNumbers(step.step ?? ""));
      this.#selection.omitted.push(...leg.omitted.filter(isNew));
      if (added.length === 0) continue;
      const last = leg.checks.findLastIndex((task) => added.includes(task));
      this.#addChecks(
        leg,
        leg.checks.filter((task, at) => added.includes(task) || (task.role === "build" && at < last)),
      );
    }
  }

  /** Copilot's set-up adds what the workflows' own installs lack. */
  addSetupJob(plan: JobPlan): void {
    const { installs, builds, omitted } = this.#selection;
    const installsPython = ({ installs, main }: Task): boolean =>
      installs.some(({ ecosystem }) => ecosystem === "python") || main.script.includes("-m venv");
    const hasPython = installs.some(({ task }) => installsPython(task));
    omitted.push(...plan.omitted);
    this.#take({ ...plan, installs: plan.installs.filter((task) => !(hasPython && installsPython(task))) });
    const added = plan.checks.filter((task) => !this.#twin(task, plan) && !(hasPython && task.main.path.length > 0));
    if (plan.lacksTools) this.#omit(plan, added, "it may need a step that is left out", /^$/);
    else builds.push(...added.map((task) => ({ task, plan })));
  }

  finish(): Selection {
    const { checks, installs, builds, omitted } = this.#selection;
    // The manifests' tests still want CI's versions and the options of its installs.
    if (!this.main || !hasTests(this.main)) {
      for (const plan of this.#ordinaryPlans())
        this.#take({ ...plan, installs: plan.installs.filter((task) => projectOf(task) === "node ") });
    }
    for (const check of checks.slice(0, 2 * maxChecks)) this.#dropIfCovered(check);
    for (const { plan, task } of checks.splice(maxChecks))
      this.#omit(plan, [task], `Divisi takes at most ${maxChecks} checks`);

    // A tool that only a left-out step uses could only make set-up fail.
    const used = [...builds, ...checks].flatMap(({ task }) => [...task.lines, ...task.programs]).join(" ");
    const unused = omitted.map(({ step }) => step).join(" ");
    const isUnused = ({ task }: Chosen): boolean => {
      const [, name] =
        /^(?:go install \S*?([\w-]+)(?:\/v\d+)?@\S+|cargo install(?: --locked)? (?:cargo-)?([\w-]+)(?: --.*)?)$/
          .exec(task.main.script)
          ?.filter(Boolean) ?? [];
      return name !== undefined && !used.includes(name) && unused.includes(name);
    };
    return {
      ...this.#selection,
      installs: installs.filter((install) => !isUnused(install)),
      toolchains: this.#toolchains(),
    };
  }

  #addChecks(plan: JobPlan, tasks: Task[]): void {
    const after: Check[] = [];
    for (const task of tasks) {
      const twin = this.#twin(task, plan);
      if (twin && !("after" in twin)) continue;
      if (twin) twin.isShared ||= twin.plan.job.source !== plan.job.source;
      const check = twin ?? { task, plan, after: [...after], isShared: false };
      if (!twin) this.#selection.checks.push(check);
      if (!twin) this.#take(plan);
      after.push(check);
    }
  }

  /** What is already chosen that does the same, perhaps for another version. */
  #twin(task: Task, plan: JobPlan): Check | Chosen | undefined {
    const { builds, checks } = this.#selection;
    return [...checks, ...builds].find((other) => commandOf(other) === commandOf({ task, plan }));
  }

  /** Takes a job's installs. A project is installed once, as the first job that is taken does it. */
  #take(plan: JobPlan): void {
    if (this.#taken.includes(plan)) return;
    this.#taken.push(plan);
    const { installs } = this.#selection;
    const earlier = [...installs];
    const isSame = (a: Task, b: Task): boolean =>
      joinStatements(a.statements) === joinStatements(b.statements) ||
      (projectOf(a) !== undefined && projectOf(a) === projectOf(b));
    for (const task of plan.installs.filter((task) => !earlier.some((other) => isSame(other.task, task)))) {
      // Otherwise it would remove what the earlier jobs installed.
      const keepsOthers = earlier.length > 0 && /^uv sync(?!.*--inexact)[^|;]*$/.test(task.main.script);
      const main = keepsOthers ? { ...task.main, script: `${task.main.script} --inexact` } : task.main;
      installs.push({
        plan,
        task: { ...task, main, statements: task.statements.map((each) => (each === task.main ? main : each)) },
      });
    }
  }

  /** Why a job cannot share the main job's toolchain and dependencies. Unless that is total, it may still lint. */
  #mismatch(plan: JobPlan): { reason: string; isTotal: boolean } | undefined {
    const { main } = this;
    if (!main || plan === main) return undefined;
    const changed = plan.installs.find(
      (task) =>
        task.installs.some(({ effect }) => effect === "change") &&
        !main.installs.some((other) => other.main.script === task.main.script),
    );
    if (changed)
      return { reason: `it changes the dependencies, with \`${stepLabel(changed.main.script)}\``, isTotal: true };

    const found = plan.pins.flatMap((pin) => {
      const { tool, version } = pin;
      const reason = `it needs ${tool} ${version}, and the gates run with one toolchain`;
      const own = main.pins.find((other) => other.tool === tool)?.version;
      if (tool === "bun" && own === undefined && main.pins.some((other) => other.tool === "node"))
        return { reason, isTotal: true };
      const wanted = own ?? (tool === "rust" ? this.preferred.get(tool) : undefined);
      if (isUnusual(version) !== isUnusual(wanted ?? this.preferred.get(tool) ?? "")) return { reason, isTotal: true };
      if (wanted === undefined || !this.preferred.has(tool)) return [];
      // Rust's lints change with each version. Elsewhere, a job for an old version is there for its tests.
      const accepted = tool === "rust" ? [wanted] : this.#versionsIn(main, tool);
      const isOlder = accepted.every((other) => versionRank(tool, version) < versionRank(tool, other));
      return isOlder && (tool === "rust" || accepted.some((other) => /\d/.test(other)))
        ? { reason, isTotal: tool === "rust" }
        : [];
    });
    return found.find(({ isTotal }) => isTotal) ?? found[0];
  }

  /** The versions that a job's matrix uses, its own first. */
  #versionsIn(plan: JobPlan, tool: string): string[] {
    const legs = this.plans.filter(({ job }) => job.source === plan.job.source && !job.isOptional);
    const versions = [plan, ...legs].flatMap(({ pins }) =>
      pins.flatMap((pin) => (pin.tool === tool ? pin.version : [])),
    );
    return unique(versions).filter((version, index) => index === 0 || !isUnusual(version));
  }

  #ordinaryPlans(): JobPlan[] {
    return this.plans
      .filter(({ job, pins }) => !job.isOptional && !pins.some(({ version }) => isUnusual(version)))
      .sort((a, b) => oddnessOf(a, this.preferred) - oddnessOf(b, this.preferred));
  }

  #toolchains(): ToolchainPin[] {
    const pins = new Map<string, ToolchainPin>();
    for (const plan of this.#taken) {
      for (const pin of plan.pins.filter(({ tool }) => !pins.has(tool))) {
        const commands = plan.checks.map(({ main }) => main.script);
        const isNamed = commands.some((script) => withoutVersion(script, pin.version) !== script);
        const alternatives = isNamed ? [] : this.#versionsIn(plan, pin.tool).slice(1);
        pins.set(pin.tool, { ...pin, ...(alternatives.length > 0 && { alternatives }) });
      }
    }
    return [...pins.values()];
  }

  /** Drops a check all of whose commands another one runs too. */
  #dropIfCovered(check: Check): void {
    const { checks } = this.#selection;
    const at = checks.indexOf(check);
    const cover = checks.find((other, index) => {
      const isNeededBetween = checks.slice(at + 1, index).some(({ after }) => after.includes(check));
      return other !== check && covers(other.task, check.task) && !(isNeededBetween && makesFiles(check.task));
    });
    if (!cover) return;
    checks.splice(at, 1);
    cover.isShared ||= check.isShared || cover.plan.job.source !== check.plan.job.source;
    for (const other of checks.filter(({ after }) => after.includes(check))) other.after.push(cover);
  }

  /** A check that the main job also runs is left out only for another version, which needs no attention. */
  #omit(plan: JobPlan, tasks: Task[], reason: string, isCheck: RegExp = /./): void {
    const { main } = this;
    for (const task of tasks) {
      const isRepeat = main?.checks.some((own) => commandOf({ task: own, plan: main }) === commandOf({ task, plan }));
      const step = stepLabel(task.main.script);
      this.#selection.omitted.push({ source: plan.job.source, step, reason, isCheck: !isRepeat && isCheck.test(step) });
    }
  }
}

/** Cargo, Go and the like build as they test, so their builds are checks of their own. */
function preparesChecks({ role, own }: Task): boolean {
  return role === "build" && !own.some((line) => /^(?:cargo|go|mvnw?|gradlew?|dotnet) /.test(line));
}

export function makesFiles({ role, own, main }: Task): boolean {
  if (writesFile.test(main.script)) return true;
  const isSelfContained = own.every((line) => /^(?:go (?:test|vet|build \.\/\.\.\.)|tox )/.test(line));
  return !isSelfContained && !/^(?:lint|format|pre-commit)$/.test(role);
}

function covers(outer: Task, inner: Task): boolean {
  const done = new Set(outer.work.flatMap(({ key, mayFail }) => (mayFail ? [] : key)));
  const hasSameVariables = Object.entries(inner.main.variables).every(
    ([name, word]) => outer.main.variables[name] === word,
  );
  const isSameAlone =
    inner.work.length === outer.work.length &&
    Object.keys(outer.main.variables).length > Object.keys(inner.main.variables).length;
  return (
    hasSameVariables && !isSameAlone && inner.statements.length === 1 && inner.work.every(({ key }) => done.has(key))
  );
}

/** The project whose manifest an install follows, such as `node web/`. */
export function projectOf({ installs, main, own }: Task): string | undefined {
  const install = installs.find(({ effect }) => effect === "project");
  const [, prefix] = /(?:--prefix|--cwd|--dir|-C)[ =](?:\.\/)?(\S+?)\/?(?: |$)/.exec(own.join(" ")) ?? [];
  return install && `${install.ecosystem} ${main.folder}${prefix ? `${prefix}/` : ""}`;
}

function installsOf({ installs }: JobPlan): string {
  return installs.map(({ statements }) => joinStatements(statements)).join("\n");
}

/** Equal for two checks that differ only in their toolchain's version or where their tools are installed. */
function commandOf({ task, plan }: Chosen): string {
  const known = commands.get(task);
  if (known !== undefined) return known;
  const command = joinStatements(task.statements.map((statement) => ({ ...statement, path: [] })));
  const plain = plan.pins
    .reduce((text, { version }) => withoutVersion(text, version), command)
    .replace(/\bnpm (?:run test|t)(?= |$)/, "npm test");
  commands.set(task, plain);
  return plain;
}

/** Each check is compared with every other. */
const commands = new WeakMap<Task, string>();

/** Also in the form of `py312`. */
function withoutVersion(text: string, version: string): string {
  const [number] = /^\d+(?:\.\d+)?(?![.\d]*\*)/.exec(version) ?? [];
  if (!number) return text;
  const forms = unique([number.replace(".", "\\."), number.replace(".", "")]).join("|");
  return text.replace(new RegExp(`(?<![\\d./])(?:${forms})(?![\\d/])`, "g"), "");
}

function withoutNumbers(text: string): string {
  return text.replace(/[\d.]+/g, "");
}
