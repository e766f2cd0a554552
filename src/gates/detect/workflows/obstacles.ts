// Why a job or a statement is left out.
import type { OmittedStep } from "../../../orchestrator/core/model/gate.ts";
import { parseCommands } from "../parsers/shell.ts";
import { actionKind, jobObstacle } from "./actions.ts";
import { cargoCommand, comparesTree, coreLine, crossBuild, type Obstacle, usualProgram } from "./commands.ts";
import type { Job, Step } from "./read.ts";
import { joinStatements, type Statement } from "./script.ts";
import type { Meaning } from "./statements.ts";

const letsItFail = "CI lets it fail";

export function obstacleToJob(job: Job, hasServices: boolean): Pick<OmittedStep, "reason" | "isCheck"> | undefined {
  const isNamed = (pattern: RegExp): boolean => pattern.test(job.id) && !/test|check|lint|build|verify/i.test(job.id);
  const kinds = job.steps.flatMap(({ action }) => (action ? actionKind(action) : []));
  if (job.isOptional) return { reason: letsItFail, isCheck: false };
  if (isNamed(/deploy|publish|release/i)) return { reason: "it deploys or publishes", isCheck: false };
  if (isNamed(/bench|codspeed/i)) return { reason: "it measures speed", isCheck: false };
  if (job.paths?.every((glob) => glob.startsWith(".github/"))) {
    return { reason: "it runs only when the workflows change", isCheck: false };
  }
  if (job.lacksCheckout && !kinds.includes("installs")) {
    return { reason: "it does not check out the code", isCheck: kinds.includes("checks") };
  }
  if (job.hasEnvironment) return { reason: "it needs a deployment environment", isCheck: /test|e2e/i.test(job.id) };
  if (job.hasContainer) return { reason: "it runs in a container image of its own", isCheck: true };
  if (job.services.length > 0 && !hasServices) {
    const remedy = "to have it run, start those servers under `services` in the settings";
    return { reason: `it needs service containers (${job.services.join(", ")}); ${remedy}`, isCheck: true };
  }
  return job.steps.map(jobObstacle).find(Boolean);
}

/** What stands in the way of a statement, wherever in a job it is. */
export function obstacleTo(statement: Statement, meaning: Meaning, step: Step): Obstacle | undefined {
  const swallowsFailure =
    /--exit-zero\b/.test(statement.script) ||
    (/\|\| *(?:(?:\/bin\/)?true|:|exit 0|echo [^;&|\n]*|\w+=\S*)$/.test(statement.script) &&
      meaning.work.every(({ mayFail }) => mayFail));
  const recordsResult =
    /(?:\bset \+e|\|\| *echo )[\s\S]*GITHUB_(?:ENV|OUTPUT)/.test(statement.script) &&
    !/\b(?:exit|false|set -e)\b/.test(statement.script);
  if (!step.isOptional && meaning.kind === "check" && recordsResult) {
    return { kind: "checks", reason: "it leaves its result for a later step to judge" };
  }
  if (step.isOptional || (meaning.kind === "check" && swallowsFailure)) return { kind: "optional", reason: letsItFail };
  if (meaning.obstacle) return meaning.obstacle;
  const onlyBenchmarks = meaning.own.some((line) => /^go test(?=.* -bench).* -run[= ](?:\^\$|NONE|XXX)/.test(line));
  if (onlyBenchmarks || /^(?:bench|perf)/.test(meaning.task ?? ""))
    return { kind: "optional", reason: "it measures speed" };
  if (meaning.kind === "check" && meaning.role === "other" && /GITHUB_(?:ENV|OUTPUT)/.test(statement.script)) {
    return { kind: "checks", reason: "it works out a value for later steps" };
  }
  if (meaning.kind !== "install" && meaning.own.some((line) => /^(?:make|ninja|cmake) .*\binstall$/.test(line))) {
    return { kind: "installs", reason: "it installs into the system, which is read-only" };
  }
  if (meaning.kind === "check" && meaning.own.every((line) => /^(?:git (?:commit|tag)|npm version) /.test(line))) {
    return { kind: "reports", reason: "it commits changes" };
  }
  if (crossBuild.test(joinStatements([statement]))) return { kind: "checks", reason: "it builds for another platform" };
  const onlyExits = meaning.work.length === 1 && meaning.own.some((line) => /^exit\b/.test(line));
  return onlyExits ? { kind: "reports", reason: "it only passes on another step's result" } : undefined;
}

/** What a job lacks, because of the steps that have been left out of it so far. */
export class Gaps {
  /** A step that installs something was left out. */
  lacksTools = false;
  /** Why nothing further in the job can run. */
  stopped: string | undefined;
  /** The last statement was left out. */
  isAfterOmission = false;
  /** The words of the left-out steps that install something. */
  readonly #words = new Set<string>();

  /** Notes a left-out step's text, which may name the programs that it provides. */
  add(text: string): void {
    for (const word of text.toLowerCase().split(/[^\w+-]+/)) {
      this.#words.add(word).add(word.replace(/^(?:setup|install|action)-|-(?:action|setup|installer)$/g, ""));
    }
  }

  /** `installed` holds the commands that do install something. */
  reasonAgainst({ script }: Statement, meaning: Meaning, installed: string[]): string | undefined {
    if (this.stopped) return this.stopped;
    if (this.isAfterOmission && comparesTree.test(script)) return "it checks a step that is left out";
    const lacksBrowser = ["playwright", "cypress", "chrome", "firefox"].some((name) => this.#words.has(name));
    if (lacksBrowser && /browser|e2e/i.test(script)) return "it needs a browser or a display";
    const known = [...installed, ...meaning.lines.filter((line) => line.includes(" install "))].join(" ");
    const name = this.#doubtfulPrograms(script, meaning, known).find((program) => !known.includes(program));
    return name && `it needs \`${name}\`, which no step that Divisi runs installs`;
  }

  #doubtfulPrograms(script: string, { lines }: Meaning, known: string): string[] {
    const programs = (of: string[]): string[] =>
      of.map((line) => line.split(" ")[0] ?? "").filter((name) => /^[\w.+-]+$/.test(name) && !usualProgram.test(name));
    // Not a file of the repository, nor what a package manager finds among the dependencies.
    const fromPath = parseCommands(script)
      .filter(({ words }) => !words.some((word) => /^(?:npx|uvx?|poetry|pdm|p?npm|yarn|bundle)$/.test(word)))
      .filter(({ words }) => !words.find((word) => !word.includes("="))?.includes("/"))
      .map(({ words }) => coreLine(words));
    // Python's dependencies bring programs of any name, and a long script may define its own.
    const isOpen = /\bpip[\d.]* install|\buv sync/.test(known) || script.includes("\n");
    return [
      ...lines.flatMap((line) => {
        const [, name] = /^cargo ([a-z][\w-]*)/.exec(line) ?? [];
        return name && !cargoCommand.test(name) ? `cargo-${name}` : [];
      }),
      ...programs(lines).filter((name) => this.#words.has(name.toLowerCase()) || notOnRunners.test(name)),
      ...(this.lacksTools && !isOpen ? programs(fromPath) : []),
    ];
  }
}

/** Makefiles often call these after an action or a conditional download has installed them. */
const notOnRunners = /^(?:golangci-lint|staticcheck|gotestsum)$/;
