// What became of one commit in a rehearsal, read from the run that it went through.
import type { FileChange, Mirror } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import { compact } from "../../util/lists.ts";
import { listed } from "../../util/text.ts";
import { parsePointer } from "../../worktrees/lfs.ts";
import { attentionSentences } from "../result.ts";
import { type RoundResults, refusalRemedy } from "./advice.ts";
import { type GateStep, readSteps, type Steps } from "./steps.ts";

export interface Judgement extends Steps {
  status: "landed" | "refused" | "skipped";
  /** Why it did not land. */
  reason: string | null;
  remedy: string | null;
  /** The name of the step whose output is behind the reason. */
  failedStep: string | null;
  /** What to know about how it was judged. */
  notes: string[];
  attention: string[];
}

/** A commit that the rules let through counts as landed only if some gate checked it. */
export async function judgementOf(blobs: BlobTable, run: RunState): Promise<Judgement> {
  const read = (round: RoundResults): Promise<Steps> =>
    readSteps({ blobs, policy: run.spec.policy, round, isHead: false });
  const [task] = run.tasks;
  const { failure, round } = task?.attempts[0] ?? {};
  const before = run.base.prepared ?? run.base.round;
  if (before?.setup?.ok === false) {
    const steps = await read({ ...before, verdicts: [] });
    return { ...skipped("Set-up fails on its parent, so no run could start there."), ...steps, failedStep: "set-up" };
  }
  if (failure) {
    const blamed = round?.verdicts.find(({ output, result }) => output === failure.evidence && result !== "passed");
    return {
      ...judged("refused", failure.reason),
      ...(round && (await read(round))),
      remedy: refusalRemedy(failure.code),
      failedStep: failure.code === "setup-failed" ? "set-up" : (blamed?.gate ?? null),
    };
  }
  if (!task?.landing) return skipped(`It could not be judged. ${task?.end?.reason ?? run.outcome?.reason}`);

  const steps = await read(task.landing.round);
  const { gates } = steps;
  const alwaysRed = gates.filter(({ result, tests }) => result !== "passed" && !tests?.passed);
  const spared = gates.filter(({ inherited }) => inherited);
  const names = (some: GateStep[]): string => listed(some.map(({ name }) => name));
  if (gates.length === 0) return skipped("Its parent has no gate, so nothing checked it.");
  if (alwaysRed.length === gates.length) {
    return { ...skipped("Every gate is red on it and on its parent, so nothing checked it."), ...steps };
  }
  const notes = compact([
    alwaysRed.length > 0 && `Red before it too, and so unable to check it: ${names(alwaysRed)}.`,
    spared.length > 0 && `Not run, paths unchanged: ${names(spared)}.`,
  ]);
  return { ...judged("landed", null), ...steps, notes, attention: newAttention(run) };
}

export function skipped(reason: string): Judgement {
  return judged("skipped", reason);
}

function judged(status: Judgement["status"], reason: string | null): Judgement {
  return { status, reason, remedy: null, failedStep: null, notes: [], attention: [], setup: null, gates: [] };
}

/** What the commit adds to the things that needed attention on its parent. */
function newAttention(run: RunState): string[] {
  const before = attentionSentences({ ...run, tasks: [], tip: run.spec.start, tipRound: run.base.round });
  return attentionSentences(run).filter((sentence) => !before.includes(sentence));
}

/** What the gates can judge, though no agent could have committed it. */
export async function beyondAgents(mirror: Mirror, tree: string, changes: FileChange[]): Promise<string[]> {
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
