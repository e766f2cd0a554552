// Set-up and the gates of one round, as a rehearsal reports them.
import type { failedTestLabels } from "../../gates/reports/read.ts";
import { inThread } from "../../gates/thread.ts";
import type { Gate, Verdict } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import { readBlob } from "../../orchestrator/runtime/stored-runs.ts";
import type { BlobTable } from "../../store/tables/blobs.ts";
import type { Problem } from "../../util/errors.ts";
import { compact } from "../../util/lists.ts";
import { forTerminal, tail } from "../../util/text.ts";
import { failedSetup, gateAdvice, likelyCauses, type RoundResults } from "./advice.ts";

export interface Step {
  name: string;
  run: string;
  /** The file that it was detected from, or `settings`. */
  source: string;
  result: Verdict["result"];
  durationMs: number;
  /** The end of what it printed, if it failed or was flaky. */
  output: string | null;
  advice: Problem[];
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

interface Source {
  blobs: BlobTable;
  policy: Policy;
  round: RoundResults;
  /** General advice is about the repository as it is now, so only HEAD gets it. */
  isHead: boolean;
}

export async function readSteps(source: Source): Promise<Steps> {
  const { policy, round } = source;
  const gates = policy.gates.flatMap((gate) =>
    round.verdicts.filter((verdict) => verdict.gate === gate.name).map((verdict) => readGate(source, gate, verdict)),
  );
  return { gates: await Promise.all(gates), setup: await readSetup(source) };
}

async function readSetup({ blobs, policy, round, isHead }: Source): Promise<SetupStep | null> {
  if (!policy.setup || !round.setup) return null;
  const { ok, reused, durationMs } = round.setup;
  const output = ok ? "" : await readOutput(blobs, round.setup.output);
  const causes = ok ? [] : likelyCauses({ policy, round, output }, null);
  return {
    name: "set-up",
    run: compact([policy.setup.run, policy.setup.build]).join(" && "),
    source: sourceOf(policy.setup),
    result: ok ? "passed" : "failed",
    reused,
    durationMs,
    output: ok ? null : ending(output),
    advice: isHead && !ok && causes.length === 0 ? [failedSetup(policy.setup)] : causes,
  };
}

async function readGate({ blobs, policy, round, isHead }: Source, gate: Gate, verdict: Verdict): Promise<GateStep> {
  const { result, flaky, durationMs, tests, inherited = false } = verdict;
  const ran = round.setup?.ok !== false && !inherited;
  const output = ran && (result !== "passed" || flaky) ? await readOutput(blobs, verdict.output) : null;
  const causes = output === null || flaky ? [] : likelyCauses({ policy, round, output }, gate);
  const failed = tests?.failed
    ? await inThread<typeof failedTestLabels>("failedTestLabels", await readBlob(blobs, tests.list))
    : [];
  return {
    name: gate.name,
    run: gate.run,
    source: sourceOf(gate),
    result,
    flaky,
    inherited,
    durationMs,
    tests: tests && { passed: tests.passed, failed: tests.failed, skipped: tests.skipped },
    failedTests: failed,
    output: output && ending(flaky ? firstTry(output) : output),
    advice: isHead && ran && causes.length === 0 ? gateAdvice(round, gate, verdict) : causes,
  };
}

/** A carriage return, as in a progress bar, counts as the end of a line. */
async function readOutput(blobs: BlobTable, digest: string): Promise<string> {
  return forTerminal((await readBlob(blobs, digest)).toString().replace(/\r\n?/g, "\n"));
}

function sourceOf({ detected, source }: { detected: boolean; source?: string }): string {
  return source ?? (detected ? "detected" : "settings");
}

/** A flaky gate's output goes on with the try that passed. */
function firstTry(output: string): string {
  return output.split(/^\[divisi\] It failed, and then passed/m, 1)[0] ?? "";
}

/** A long stack trace would push out the error that it follows, so only its first frames are kept. */
export function ending(output: string): string {
  const lines = output.trimEnd().split("\n");
  const isFrame = (index: number): boolean => /^\s+at \S/.test(lines[index] ?? "");
  const kept = lines.flatMap((line, index) => {
    if (!(isFrame(index) && isFrame(index - 1) && isFrame(index - 2))) return line;
    return isFrame(index + 1) ? [] : line.replace(/\S.*/, "…");
  });
  return tail(kept.slice(-maxLines).join("\n").replace(/^\n+/, ""), maxBytes);
}
