// A rehearsal is a series of ordinary local runs in a temporary store: one that gates HEAD, then one for each commit.
import type { LocalRepository } from "../../git/local-repository.ts";
import type { FileChange, Mirror, Mirrors } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import type { ToolchainUse } from "../../orchestrator/core/model/environment.ts";
import type { OmittedStep, Round } from "../../orchestrator/core/model/gate.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Revision } from "../../orchestrator/core/model/values.ts";
import { protectedBy } from "../../orchestrator/core/ownership.ts";
import type { NewRun, Runs } from "../../orchestrator/runtime/ports.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import { UserError } from "../../util/errors.ts";
import { compact, unique } from "../../util/lists.ts";
import { listed } from "../../util/text.ts";
import { maxPointerBytes, parsePointer } from "../../worktrees/lfs.ts";
import { localRepositoryName } from "../forge.ts";
import { newLocalRun } from "../new-run.ts";
import { reviewNotes } from "../result.ts";
import { type Advice, noGate, refusalRemedy } from "./advice.ts";
import { lastCommits, type PastCommit } from "./history.ts";
import { type Perform, Rounds, replaying, withoutAgents } from "./jobs.ts";
import { readSteps, type Steps } from "./steps.ts";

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
  /** About the whole. Each step has its own. */
  advice: Advice[];
  attention: string[];
}

export interface CommitResult extends Steps {
  commit: string;
  subject: string;
  status: "landed" | "refused" | "skipped";
  /** Why it did not land. */
  reason: string | null;
  remedy: string | null;
  /** How its judgement falls short of a run's. */
  notes: string[];
  attention: string[];
}

type Judgement = Pick<CommitResult, "status" | "reason"> & Partial<CommitResult>;

export class Rehearsal {
  readonly #rounds = new Rounds();
  #baseAttention: string[] = [];

  constructor(
    private readonly services: RehearsalServices,
    private readonly checkout: LocalRepository,
  ) {}

  /** Runs set-up and the gates on HEAD. */
  async gateBase(): Promise<BaseResult> {
    const start = await this.#runFrom(this.checkout.head);
    const run = await this.#complete({ ...start, command: "regate", plan: { tasks: [] } }, this.#rounds.perform);
    const { policy, base } = run.spec;
    const { round } = run.base;
    const setup = run.base.prepared?.setup;
    // A failed set-up ends the run at once, before the round is reported.
    const reported = round ?? (setup?.ok === false ? notRun(run) : null);
    if (!reported) throw new UserError({ cause: `${run.outcome?.reason}`, remedy: "Put that right, and try again." });

    this.#baseAttention = unique(reviewNotes(run));
    const steps = await readSteps(this.services.blobs, policy, reported);
    return {
      commit: base.commit,
      branch: base.branch,
      green: steps.gates.length > 0 && steps.gates.every(({ result }) => result === "passed"),
      sandbox: reported.sandbox,
      ...steps,
      toolchains: reported.toolchains ?? [],
      omittedSteps: policy.omittedSteps,
      advice: policy.gates.length === 0 ? [noGate] : [],
      attention: this.#baseAttention,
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
      notes: [],
      attention: [],
      setup: null,
      gates: [],
      ...details,
    };
  }

  async #judge({ parent, tree, subject }: PastCommit): Promise<Judgement> {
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
    const plan = { tasks: [{ id: "commit", title: subject, files: ["**", ...guarded], needs: [] }] };
    const run = await this.#complete({ ...start, plan }, replaying(tree, this.#rounds.perform));
    const round = run.tasks[0]?.attempts[0]?.round ?? null;
    return {
      ...outcome(run),
      ...(await readSteps(this.services.blobs, run.spec.policy, round)),
      notes: compact([
        guarded.length > 0 && `It changes ${listed(guarded, 3)}, and was judged as if approved.`,
        ...(await beyondAgents(mirror, tree, changes)),
      ]),
      attention: unique(reviewNotes(run)).filter((sentence) => !this.#baseAttention.includes(sentence)),
    };
  }

  /** A run from that commit, with the gates that are detected there. Only HEAD may fill the shared caches. */
  async #runFrom(head: Revision): Promise<NewRun> {
    const { mirrors, runs } = this.services;
    const run = await newLocalRun(mirrors, runs, { ...this.checkout, head }, { command: "run", goal: "Rehearse" });
    return { ...run, policy: withoutAgents(run.policy), baseIsTrusted: head.commit === this.checkout.head.commit };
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

function notRun({ spec, base }: RunState): Round | null {
  if (!base.prepared) return null;
  const { setup, blockedHosts } = base.prepared;
  const verdict = {
    result: "not-run",
    flaky: false,
    durationMs: 0,
    output: setup.output,
    fingerprint: null,
    tests: null,
  } as const;
  const verdicts = spec.policy.gates.map(({ name }) => ({ gate: name, ...verdict }));
  return { tree: spec.start.tree, sandbox: "", setup, verdicts, blockedHosts, notices: [] };
}

function skipped(reason: string): Judgement {
  return { status: "skipped", reason };
}

/** A commit that the rules let through counts as landed only if some gate checked it. */
function outcome({ tasks: [task], base, outcome }: RunState): Judgement {
  const failure = task?.attempts[0]?.failure;
  if (failure) return { status: "refused", reason: failure.reason, remedy: refusalRemedy(failure.code) };
  if ((base.prepared ?? base.round)?.setup?.ok === false)
    return skipped("Set-up fails on its parent, so nothing checked it.");
  if (!task?.landing)
    throw new UserError({ cause: `${task?.end?.reason ?? outcome?.reason}`, remedy: "Put that right, and try again." });

  const { verdicts } = task.landing.round;
  if (verdicts.length === 0) return skipped("Its parent has no gate, so nothing checked it.");
  if (!verdicts.some(({ result, tests }) => result === "passed" || tests?.passed)) {
    return skipped("No gate passes on it or on its parent, so nothing checked it.");
  }
  return { status: "landed", reason: null };
}

/** What the gates can judge, though no agent could have committed it. */
async function beyondAgents(mirror: Mirror, tree: string, changes: FileChange[]): Promise<string[]> {
  const [submodules, lfsFiles]: [string[], string[]] = [[], []];
  const files = mirror.tree(tree);
  for (const { path, entry } of changes) {
    if (entry?.mode === modes.submodule) submodules.push(path);
    else if (entry && parsePointer((await files.read(path))?.subarray(0, maxPointerBytes) ?? null)) lfsFiles.push(path);
  }
  return compact([
    submodules.length > 0 && `An agent cannot add or move a submodule, as it does with ${listed(submodules, 3)}.`,
    lfsFiles.length > 0 && `An agent cannot upload Git LFS content, such as that of ${listed(lfsFiles, 3)}.`,
  ]);
}
