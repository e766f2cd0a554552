import { defaults } from "../../config/defaults.ts";
import type { Gate, Proof, Round } from "../../orchestrator/core/model/gate.ts";
import { compareCommits } from "../test-integrity/comparison.ts";
import { changedDefinitions } from "../test-integrity/definitions/definitions.ts";
import { openCheckout, withPrerequisites } from "./checkout.ts";
import type { GateContext, GateRun } from "./gate.ts";

interface LandedChange {
  parent: string;
  commit: string;
  parentRound: Round;
  round: Round;
}

/** Runs a task's test files against its parent's code, to see whether they failed before the change. */
export async function proveTests(
  context: GateContext,
  { parent, commit, parentRound, round }: LandedChange,
): Promise<Proof> {
  const { policy, source } = context;
  const ran = policy.gates.filter(({ name }) => !round.spared?.includes(name));
  const gates = testGates(policy.gates, round).filter((gate) => ran.includes(gate));
  const comparison = await compareCommits({
    gitDir: source.mirror.path,
    from: parent,
    to: commit,
    tests: policy.tests,
  });
  const tests = comparison.changes.map(({ path }) => path).filter(comparison.isTest);
  if (gates.length === 0 || tests.length === 0) return "unknown";

  // A gate that lists its tests would not run a new one without the new list.
  const lists = (await changedDefinitions(comparison, gates)).altered.map(({ path }) => path);
  const edits = [...new Set([...tests, ...lists])].map((path) => ({ path, from: commit }));
  const tree = await source.mirror.edit(parentRound.tree, edits);
  if (tree === round.tree && round.verdicts.every(({ result }) => result === "passed")) return "passed-before";

  const metadata = { message: "New tests on old code", at: new Date(0).toISOString(), author: defaults.signer };
  const mixed = await source.mirror.commit({ tree, parents: [parent], ...metadata });
  await using checkout = await openCheckout(
    { ...context, source: { ...source, commit: mixed, isTrusted: false } },
    tree,
  );
  if (checkout.setup?.ok === false) return "unknown";
  const runs = await checkout.run(withPrerequisites(ran, gates));

  const proofs = runs.filter(({ gate }) => gates.includes(gate)).map((run) => judgeRun(run, parentRound, round));
  if (proofs.includes("failed-before")) return "failed-before";
  return proofs.includes("unknown") ? "unknown" : "passed-before";
}

/** Gates that have a report or mention tests. If there are none, all that are not named as another kind of check. */
function testGates(gates: Gate[], round: Round): Gate[] {
  const reports = (name: string): boolean => round.verdicts.some(({ gate, tests }) => gate === name && tests);
  const likely = gates.filter(({ name, run }) => reports(name) || /test|spec/i.test(`${name} ${run}`));
  return likely.length > 0
    ? likely
    : gates.filter(({ name }) => !/lint|type|format|syntax|build|pre-commit/i.test(name));
}

function judgeRun({ gate, result, tests }: GateRun, parentRound: Round, round: Round): Proof {
  const before = parentRound.verdicts.find((verdict) => verdict.gate === gate.name);
  const after = round.verdicts.find((verdict) => verdict.gate === gate.name);
  if (result === "not-run" || !before || !after) return "unknown";
  const { failed = 0, passed = 0 } = tests ?? {};
  if (result === "failed" && before.result === "passed") return "failed-before";
  if (tests && before.tests && failed > Math.max(before.tests.failed, after.tests?.failed ?? 0)) return "failed-before";
  if (result === "failed" && !(tests && before.tests && failed === before.tests.failed)) return "unknown";
  // Fewer tests ran than with the whole change, so some are inline in the source files.
  return tests && after.tests && passed + failed < after.tests.passed + after.tests.failed
    ? "unknown"
    : "passed-before";
}
