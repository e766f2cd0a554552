import type { Gate, Verdict } from "../../../orchestrator/core/model/gate.ts";
import { decodeTests, type TestResult } from "../../reports/test-results.ts";
import type { CommitPair } from "../comparison.ts";

/** What one gate did on one tree, as plain data for a worker thread. */
export interface GateResult {
  gate: string;
  result: Verdict["result"];
  output: string;
  /** Its encoded tests. Null when there was no report. */
  list: Uint8Array | null;
}

/** A landed change, with the results of its test gates on the parent and on itself. */
export interface ProvenChange extends CommitPair {
  gates: Gate[];
  before: GateResult[];
  after: GateResult[];
}

interface DecodedResult extends Omit<GateResult, "list"> {
  /** Empty when there was no report. */
  tests: TestResult[];
}

export function resultOf(results: GateResult[], gate: string): DecodedResult {
  const found = results.find((result) => result.gate === gate);
  if (!found) return { gate, result: "not-run", output: "", tests: [] };
  return { gate, result: found.result, output: found.output, tests: found.list ? decodeTests(found.list) : [] };
}

type Trees = "before" | "after" | "trial";

/** One gate's results on the parent, on the change and on a mix of the two. */
export function decodeResults(results: Record<Trees, GateResult[]>, gate: string): Record<Trees, DecodedResult> {
  const { before, after, trial } = results;
  return { before: resultOf(before, gate), after: resultOf(after, gate), trial: resultOf(trial, gate) };
}
