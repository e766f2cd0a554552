// Set-up and the gates of one round, as a rehearsal reports them.
import { decodeTests, testLabel, withStatus } from "../../gates/reports/test-results.ts";
import type { Round, Verdict } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import { readBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import { forTerminal, tail } from "../../util/text.ts";
import { type Advice, gateAdvice, setupAdvice } from "./advice.ts";

export interface Step {
  name: string;
  run: string;
  /** The file that it was detected from, or `settings`. */
  source: string;
  result: Verdict["result"];
  durationMs: number;
  /** The end of what it printed, if it failed or was flaky. */
  output: string | null;
  advice: Advice[];
}

export interface SetupStep extends Step {
  reused: boolean;
}

export interface GateStep extends Step {
  flaky: boolean;
  /** It was not run, because nothing in its `paths` changed. The result is the parent's. */
  inherited: boolean;
  tests: { passed: number; failed: number; skipped: number } | null;
  failedTests: string[];
}

export interface Steps {
  setup: SetupStep | null;
  gates: GateStep[];
}

const [maxLines, maxBytes] = [20, 3000];

export async function readSteps(blobs: BlobTable, policy: Policy, round: Round | null): Promise<Steps> {
  if (!round) return { setup: null, gates: [] };
  const read = async (digest: string): Promise<string> => forTerminal((await readBlob(blobs, digest)).toString());

  let setup: SetupStep | null = null;
  if (policy.setup && round.setup) {
    const { ok, reused, durationMs } = round.setup;
    const output = ok ? null : await read(round.setup.output);
    setup = {
      name: "set-up",
      run: [policy.setup.run, policy.setup.build].filter(Boolean).join(" && "),
      source: sourceOf(policy.setup),
      result: ok ? "passed" : "failed",
      reused,
      durationMs,
      output: output && ending(output),
      advice: output === null ? [] : setupAdvice({ policy, round, output }),
    };
  }

  const gates: GateStep[] = [];
  for (const gate of policy.gates) {
    const verdict = round.verdicts.find((it) => it.gate === gate.name);
    if (!verdict) continue;
    const { result, flaky, durationMs, tests, inherited = false } = verdict;
    const ran = setup?.result !== "failed" && !inherited;
    const output = ran && (result !== "passed" || flaky) ? await read(verdict.output) : null;
    const failed = tests?.failed ? withStatus(decodeTests(await readBlob(blobs, tests.list)), "failed") : [];
    gates.push({
      name: gate.name,
      run: gate.run,
      source: sourceOf(gate),
      result,
      flaky,
      inherited,
      durationMs,
      tests: tests && { passed: tests.passed, failed: tests.failed, skipped: tests.skipped },
      failedTests: failed.map(testLabel),
      output: output && ending(flaky ? firstTry(output) : output),
      advice: ran ? gateAdvice({ policy, round, output: output ?? "" }, gate, verdict) : [],
    });
  }
  return { setup, gates };
}

function sourceOf({ detected, source }: { detected: boolean; source?: string }): string {
  return source ?? (detected ? "detected" : "settings");
}

/** A flaky gate's output goes on with the try that passed. */
function firstTry(output: string): string {
  return output.split(/^\[divisi\] It failed, and then passed/m, 1)[0] ?? "";
}

function ending(output: string): string {
  return tail(output.trimEnd().split("\n").slice(-maxLines).join("\n").replace(/^\n+/, ""), maxBytes);
}
