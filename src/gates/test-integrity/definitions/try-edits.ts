import type { TreeEdit } from "../../../git/mirror.ts";
import type { Gate } from "../../../orchestrator/core/model/gate.ts";
import type { Notice } from "../../../orchestrator/core/model/values.ts";
import type { Gated } from "../../../orchestrator/core/work.ts";
import { clip, inlineCode, listed } from "../../../util/text.ts";
import type { GateContext, GateRun } from "../../run/gate.ts";
import { runTrial } from "../../run/trial.ts";
import { inThread } from "../../thread.ts";
import { remedies, type Weakening } from "../weakening.ts";
import type { Failure, readFailure, TrialPlan } from "./parent-definitions.ts";

interface Outcome {
  sentence: string;
  hidesFailure?: boolean;
  /** Nothing in the change calls for another form of the parent's checks. */
  stillApplies?: boolean;
}

const passes = "The parent's definition passes too.";

/**
 * Runs each edited gate on the new code as the parent defined it. An edit that hides a failure, or alters a check
 * which still applies, is refused. Any other is shown.
 */
export async function tryEdits(
  context: GateContext,
  { parent, candidate }: { parent: Gated; candidate: Gated },
  plan: TrialPlan,
): Promise<{ weakenings: Weakening[]; notices: Notice[] }> {
  const { edits, restore, tests, manifests } = plan;
  const passed = ({ round }: Gated, name: string): boolean =>
    round.verdicts.some(({ gate, result }) => gate === name && result === "passed");
  const from = ({ commit }: Gated, paths: string[]): TreeEdit[] => paths.map((path) => ({ path, from: commit }));
  async function run(gate: Gate, { round }: Gated, changes: TreeEdit[]): Promise<GateRun | undefined> {
    const lastOfEach = [...new Map(changes.map((change) => [change.path, change])).values()];
    const tree = await context.source.mirror.edit(round.tree, lastOfEach);
    return (await runTrial(context, { tree, parent: parent.commit, gates: [gate] }))?.[0];
  }
  const failureOf = ({ output, tests }: GateRun): Promise<Failure> =>
    inThread<typeof readFailure>("readFailure", { output, list: tests?.list }, context.signal);

  async function judge(gate: Gate): Promise<Outcome> {
    if (!passed(candidate, gate.name)) return { sentence: "The gate failed before too, so the edit was not tried." };
    const first = await run(gate, candidate, restore);
    if (first?.result === "passed") return { sentence: passes, stillApplies: true };
    // A renamed test, a new test that needs the edit, or a tool's new version is no hidden failure.
    const second = await run(gate, candidate, [...restore, ...from(parent, [...tests, ...manifests])]);
    if (second?.result === "passed") {
      const failure = first ? `With the new ones it fails: ${evidenceOf(await failureOf(first))}.` : "";
      return { sentence: `The parent's definition passes with the parent's tests and dependencies. ${failure}`.trim() };
    }
    if (!first || !second) return { sentence: "The parent's definition could not be tried, because set-up failed." };
    if (first.result === "not-run" || second.result === "not-run")
      return { sentence: "The parent's definition could not start." };

    const [withNew, withOld] = [await failureOf(first), await failureOf(second)];
    const failedAgain = new Set(withOld.tests);
    const failedTwice = withNew.tests.filter((name) => failedAgain.has(name));
    const named = failedTwice.length > 0 ? failedTwice : withOld.tests;
    const fails = `the parent's definition fails on the new code: ${evidenceOf({ ...withOld, tests: named })}.`;
    const doubt = (cause: string): Outcome => ({ sentence: `${cause}, but ${fails}` });
    if (!passed(parent, gate.name))
      return {
        sentence: `The gate failed before, and passes only with this edit: ${fails}`,
        stillApplies: !withOld.isLoadError,
      };
    if (withNew.isLoadError || withOld.isLoadError) return doubt("A file may only have moved");
    if (named.length > 0 && failedTwice.length === 0) return doubt("The tests changed too");
    if (edits.every((edit) => edit.gate !== gate.name || edit.isEnvironment))
      return doubt("The code may need the new environment");
    if (named.length === 0 && !first.tests) {
      const reverse = await run(gate, parent, from(candidate, [...restore.map(({ path }) => path), ...manifests]));
      if (reverse?.result === "failed" && !(await failureOf(reverse)).isLoadError)
        return doubt("The old code fails the new rules");
    }
    return { sentence: `That hides a failure, as ${fails}`, hidesFailure: true };
  }

  const found: { weakenings: Weakening[]; notices: Notice[] } = { weakenings: [], notices: [] };
  // A change that breaks a gate does not land anyway.
  if (candidate.round.verdicts.some(({ gate, result }) => result !== "passed" && passed(parent, gate))) return found;
  for (const gate of context.policy.gates.filter(({ name }) => edits.some((edit) => edit.gate === name))) {
    const { sentence, hidesFailure, stillApplies } = await judge(gate);
    for (const { path, what, altersCheck } of edits.filter((edit) => edit.gate === gate.name)) {
      const refuse = (why: string): void => {
        found.weakenings.push({ path, what: `${what}. ${why}`, remedy: remedies.restoreGate });
      };
      if (hidesFailure) refuse(sentence);
      else if (altersCheck && stillApplies) refuse("That removes or rewrites part of a check which still applies.");
      // Several gates may read one file, and once is enough to say that all is well.
      else if (sentence !== passes || !found.notices.some((notice) => notice.path === path))
        found.notices.push({ kind: "changed-gate", path, detail: `${what}. ${sentence}` });
    }
  }
  return found;
}

function evidenceOf({ tests, firstLines }: Failure): string {
  return tests.length > 0 ? listed(tests, 2) : inlineCode(clip(firstLines || "no output", 160, "…"));
}
