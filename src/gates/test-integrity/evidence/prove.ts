// Runs a landed task's old tests on its code, and its new tests on the old code. Worker threads do all the reading.
import type { Gate, Round, TestEvidence, TestIntegrity } from "../../../orchestrator/core/model/gate.ts";
import type { Gated } from "../../../orchestrator/core/work.ts";
import { compact } from "../../../util/lists.ts";
import type { GateContext } from "../../run/gate.ts";
import { runTrial } from "../../run/trial.ts";
import { ifPastDeadline, inThread } from "../../thread.ts";
import type { TaskIntent } from "../intent.ts";
import type { ranConcernedFiles } from "./focus.ts";
import type { Mix, planMixes } from "./mixes.ts";
import type { judgeNewTests } from "./new-tests.ts";
import type { judgeOldTests, OldTestFindings } from "./old-tests.ts";
import type { GateResult, ProvenChange } from "./results.ts";

export interface LandedChange {
  parent: Gated;
  candidate: Gated;
  task: TaskIntent;
  integrity: TestIntegrity;
}

/** The evidence has no `settled` when the old tests could not be run. */
export async function proveTests(context: GateContext, landed: LandedChange): Promise<TestEvidence> {
  const gates = testGates(context.policy.gates, landed.candidate.round);
  if (gates.length === 0) return { proof: "unknown", settled: [] };
  return gatherEvidence(context, landed, gates).catch(ifPastDeadline<TestEvidence>({ proof: "unknown" }));
}

/** Of the gates that ran, those that have a report or mention tests. If there are none, all but other kinds of check. */
function testGates(gates: Gate[], round: Round): Gate[] {
  const reports = ({ name }: Gate): boolean => round.verdicts.some(({ gate, tests }) => gate === name && tests);
  const possible = gates.filter((gate) => reports(gate) || !/lint|type|format|syntax|pre-commit/i.test(gate.name));
  const likely = possible.filter((gate) => reports(gate) || /test|spec/i.test(`${gate.name} ${gate.run}`));
  const chosen = likely.length > 0 ? likely : possible.filter(({ name }) => !/build/i.test(name));
  return chosen.filter(({ name }) => !round.spared?.includes(name));
}

async function gatherEvidence(context: GateContext, landed: LandedChange, gates: Gate[]): Promise<TestEvidence> {
  const { source, policy, signal } = context;
  const { parent, candidate, task, integrity } = landed;
  const before = await storedResults(context, parent.round, gates);
  const after = await storedResults(context, candidate.round, gates);
  const commits = { gitDir: source.mirror.path, from: parent.commit, to: candidate.commit, tests: policy.tests };
  const change: ProvenChange = { ...commits, gates, before, after };
  const mixes = await inThread<typeof planMixes>("planMixes", change, signal);
  const known = new Map([
    [parent.round.tree, before],
    [candidate.round.tree, after],
  ]);
  const run = (mix: Mix): Promise<GateResult[] | null> => runMix(context, mix, { gates, parent: parent.commit, known });

  async function tryOldTests(): Promise<OldTestFindings | null> {
    const input = { ...change, edited: mixes.edited, notices: integrity.notices };
    const judge = (trial: GateResult[], earlier?: GateResult[]): Promise<OldTestFindings> =>
      inThread<typeof judgeOldTests>("judgeOldTests", { ...input, trial, earlier }, signal);
    const first = await run(mixes.oldTests);
    if (!first) return null;
    const findings = await judge(first);
    if (findings.notices.length === 0) return findings;
    // As with any gate, a failure counts only if it happens again in a second checkout.
    const second = await run(mixes.oldTests);
    return second ? judge(second, first) : findings;
  }

  const old = integrity.editsTests ? await tryOldTests() : null;
  const trial = integrity.addsTests ? await run(mixes.newTests) : null;
  const input = trial && { ...change, trial, task, bent: old?.bent ?? [], testPaths: mixes.testPaths };
  const judged = input && (await inThread<typeof judgeNewTests>("judgeNewTests", input, signal));
  return {
    proof: judged?.proof ?? "unknown",
    notices: [...(old?.notices ?? []), ...(judged?.notices ?? [])],
    ...(old && { settled: old.settled }),
  };
}

async function storedResults({ getBlob }: GateContext, round: Round, gates: Gate[]): Promise<GateResult[]> {
  const verdicts = compact(gates.map(({ name }) => round.verdicts.find(({ gate }) => gate === name)));
  return Promise.all(
    verdicts.map(async ({ gate, result, output, tests }) => ({
      gate,
      result,
      output: (await getBlob(output)).toString(),
      list: tests && (await getBlob(tests.list)),
    })),
  );
}

/** Null when set-up failed. `known` holds the results of the trees that need no run. */
async function runMix(
  context: GateContext,
  { code, edits, focus }: Mix,
  { gates, parent, known }: { gates: Gate[]; parent: string; known: Map<string, GateResult[]> },
): Promise<GateResult[] | null> {
  async function run(tree: string, chosen: Gate[]): Promise<GateResult[] | null> {
    const runs = await runTrial(context, { tree, parent, gates: chosen });
    return (
      runs?.map(({ gate, result, output, tests }) => ({
        gate: gate.name,
        result,
        output,
        list: tests?.list ?? null,
      })) ?? null
    );
  }

  const { mirror } = context.source;
  const tree = await mirror.edit(code, edits);
  if (known.has(tree) || !focus) return known.get(tree) ?? run(tree, gates);

  const removals = focus.unrelated.map((path) => ({ path, entry: null }));
  const concerned = gates.filter(({ name }) => focus.gates.includes(name));
  const trial = await run(await mirror.edit(tree, removals), concerned);
  const isEnough =
    trial && (await inThread<typeof ranConcernedFiles>("ranConcernedFiles", { focus, trial }, context.signal));
  return isEnough ? trial : run(tree, gates);
}
