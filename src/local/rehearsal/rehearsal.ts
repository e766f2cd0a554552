// A rehearsal is a series of ordinary local runs in a temporary store: one that gates HEAD, then one for each commit.
import type { LocalRepository } from "../../git/local-repository.ts";
import type { FileChange, Mirror, Mirrors } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import type { ToolchainUse } from "../../orchestrator/core/model/environment.ts";
import type { BlockedHost, OmittedStep, Round } from "../../orchestrator/core/model/gate.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Revision } from "../../orchestrator/core/model/values.ts";
import { protectedBy } from "../../orchestrator/core/ownership.ts";
import type { NewRun, Runs } from "../../orchestrator/runtime/ports.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import { type Problem, UserError } from "../../util/errors.ts";
import { compact } from "../../util/lists.ts";
import { listed } from "../../util/text.ts";
import { parsePointer } from "../../worktrees/lfs.ts";
import { localRepositoryName } from "../forge.ts";
import { newLocalRun } from "../new-run.ts";
import { attentionSentences } from "../result.ts";
import { noGate, refusalRemedy } from "./advice.ts";
import { lastCommits, type PastCommit } from "./history.ts";
import { type Perform, Rounds, replaying, withoutAgents } from "./jobs.ts";
import { type GateStep, readSteps, type Steps } from "./steps.ts";

export interface RehearsalServices {
  mirrors: Mirrors;
  runs: Runs;
  blobs: BlobTable;
  /** Starts the run, and works on it until it ends. */
  complete(run: NewRun, perform: Perform): Promise<RunState>;
}

export interface BaseResult extends Steps {
  commit: string;
  branch: string | null;
  /** There is a gate, and set-up and every gate passed. */
  green: boolean;
  sandbox: string;
  toolchains: ToolchainUse[];
  omittedSteps: OmittedStep[];
  blockedHosts: BlockedHost[];
  /** About the whole. Each step has its own. */
  advice: Problem[];
  attention: string[];
}

export interface CommitResult extends Steps {
  commit: string;
  subject: string;
  status: "landed" | "refused" | "skipped";
  /** Why it did not land. */
  reason: string | null;
  remedy: string | null;
  /** The name of the step whose output is behind the reason. */
  failedStep: string | null;
  /** How its judgement falls short of a run's. */
  notes: string[];
  attention: string[];
}

type Judgement = Pick<CommitResult, "status" | "reason"> & Partial<CommitResult>;

export class Rehearsal {
  readonly #rounds = new Rounds();

  constructor(
    private readonly services: RehearsalServices,
    private readonly checkout: LocalRepository,
  ) {}

  /** Runs set-up and the gates on HEAD. */
  async gateBase(): Promise<BaseResult> {
    const run = await this.#complete(await this.#runFrom(this.checkout.head), this.#rounds.perform);
    const { policy, base } = run.spec;
    const { round } = run.base;
    if (!round) throw abandoned(run);
    const steps = await readSteps({ blobs: this.services.blobs, policy, round, isHead: true });
    return {
      commit: base.commit,
      branch: base.branch,
      green: steps.gates.length > 0 && steps.gates.every(({ result }) => result === "passed"),
      sandbox: round.sandbox,
      ...steps,
      toolchains: round.toolchains ?? [],
      omittedSteps: policy.omittedSteps,
      blockedHosts: round.blockedHosts,
      advice: policy.gates.length === 0 ? [noGate] : [],
      attention: attentionSentences(run),
    };
  }

  async lastCommits(count: number): Promise<PastCommit[]> {
    const { root, head } = this.checkout;
    return lastCommits(await this.#mirror(), { url: root }, head.commit, count);
  }

  /** Passes a commit through the landing path, as if an agent had made it on its parent. */
  async judge(past: PastCommit): Promise<CommitResult> {
    const { commit, subject } = past;
    const { status, reason, ...details } = await this.#judge(past);
    return {
      commit,
      subject,
      status,
      reason,
      remedy: null,
      failedStep: null,
      notes: [],
      attention: [],
      setup: null,
      gates: [],
      ...details,
    };
  }

  async #judge({ commit, parent, tree, subject }: PastCommit): Promise<Judgement> {
    if (parent === "none") return skipped("It is the first commit, so there is nothing to compare it with.");
    if (parent === "missing") {
      const remedy = "To rehearse more, use a full clone. `git fetch --unshallow` completes a shallow one.";
      return { ...skipped("This clone does not have its parent."), remedy };
    }
    if (parent.tree === tree) return skipped("It changes no file.");

    const start = await this.#runFrom(parent).catch((error: unknown) => {
      if (error instanceof UserError) return error;
      throw error;
    });
    if (start instanceof UserError) return skipped(`No run could start from its parent. ${start.problem.cause}`);
    const mirror = await this.#mirror();
    const changes = await mirror.changes(parent.tree, tree);
    const guarded = changes.map(({ path }) => path).filter(protectedBy(start.policy.protect));
    if (guarded.length === changes.length) return skipped("It touches only protected paths.");

    // A local run counts as approved, so its task may change the protected paths that it names.
    const plan = { tasks: [{ id: commit.slice(0, 8), title: subject, files: ["**", ...guarded], needs: [] }] };
    const run = await this.#complete({ ...start, plan }, replaying(tree, this.#rounds.perform));
    const judgement = await judgementOf(this.services.blobs, run);
    return {
      ...judgement,
      notes: compact([
        ...(judgement.notes ?? []),
        guarded.length > 0 && "It touches protected paths, and was judged as if approved.",
        ...(await beyondAgents(mirror, tree, changes)),
      ]),
      attention: judgement.status === "landed" ? newAttention(run) : [],
    };
  }

  /** A run from that commit, with the gates that are detected there. Only HEAD may fill the shared caches. */
  async #runFrom(head: Revision): Promise<NewRun> {
    const { mirrors, runs } = this.services;
    const run = await newLocalRun(mirrors, runs, { ...this.checkout, head }, { command: "run", goal: "Rehearse" });
    const baseIsTrusted = head.commit === this.checkout.head.commit;
    return {
      ...run,
      command: "rehearse",
      reusesBase: false,
      plan: { tasks: [] },
      policy: withoutAgents(run.policy),
      baseIsTrusted,
    };
  }

  async #complete(run: NewRun, perform: Perform): Promise<RunState> {
    const state = await this.services.complete(run, perform);
    this.#rounds.remember(state);
    return state;
  }

  #mirror(): Promise<Mirror> {
    return this.services.mirrors.open(localRepositoryName(this.checkout.root));
  }
}

/** A run ends with no verdict only when its work was given up after errors of the machine. */
function abandoned({ tasks: [task], outcome }: RunState): Error {
  const cause = task?.end?.reason ?? outcome?.reason ?? "The rehearsal could not go on.";
  return new UserError({ cause, remedy: "`divisi doctor` checks this machine." });
}

/** What the commit adds to the things that needed attention on its parent. */
function newAttention(run: RunState): string[] {
  const before = attentionSentences({ ...run, tasks: [], tip: run.spec.start, tipRound: run.base.round });
  return attentionSentences(run).filter((sentence) => !before.includes(sentence));
}

function skipped(reason: string): Judgement {
  return { status: "skipped", reason };
}

/** A commit that the rules let through counts as landed only if some gate checked it. */
async function judgementOf(blobs: BlobTable, run: RunState): Promise<Judgement> {
  const read = (round: Round): Promise<Steps> => readSteps({ blobs, policy: run.spec.policy, round, isHead: false });
  const [task] = run.tasks;
  const { failure, round } = task?.attempts[0] ?? {};
  const before = run.base.round;
  if (!before) throw abandoned(run);
  if (failure && !round) return { status: "refused", reason: failure.reason };
  if (before.setup?.ok === false) {
    return {
      ...skipped("Set-up fails on its parent, so no run could start there."),
      ...(await read(before)),
      failedStep: "set-up",
    };
  }
  if (!round || !(failure || task?.landing)) throw abandoned(run);

  const steps = await read(round);
  if (failure) {
    const blamed = round.verdicts.find(({ output, result }) => output === failure.evidence && result !== "passed");
    const failedStep = failure.code === "setup-failed" ? "set-up" : (blamed?.gate ?? null);
    return { status: "refused", reason: failure.reason, remedy: refusalRemedy(failure.code), ...steps, failedStep };
  }

  const { gates } = steps;
  const useless = gates.filter(({ result, tests }) => result !== "passed" && !tests?.passed);
  const spared = gates.filter(({ inherited }) => inherited);
  const names = (some: GateStep[]): string => listed(some.map(({ name }) => name));
  if (gates.length === 0) return skipped("Its parent has no gate, so nothing checked it.");
  if (useless.length === gates.length) {
    return { ...skipped("Every gate is red on it and on its parent, so nothing checked it."), ...steps };
  }
  const notes = compact([
    useless.length > 0 && `Red before it too, and so unable to check it: ${names(useless)}.`,
    spared.length > 0 && `Not run, paths unchanged: ${names(spared)}.`,
  ]);
  return { status: "landed", reason: null, ...steps, notes };
}

/** What the gates can judge, though no agent could have committed it. */
async function beyondAgents(mirror: Mirror, tree: string, changes: FileChange[]): Promise<string[]> {
  const [submodules, lfsFiles]: [string[], string[]] = [[], []];
  const files = mirror.tree(tree);
  for (const { path, entry } of changes) {
    if (entry?.mode === modes.submodule) submodules.push(path);
    else if (entry && parsePointer(await files.read(path))) lfsFiles.push(path);
  }
  return compact([
    submodules.length > 0 && `An agent cannot add or move a submodule, as it does with ${listed(submodules, 3)}.`,
    lfsFiles.length > 0 && `An agent cannot upload Git LFS content, such as that of ${listed(lfsFiles, 3)}.`,
  ]);
}
