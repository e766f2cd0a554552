import type { BlockedHost, Gate, Verdict } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import type { Exit, Launcher } from "../../sandbox/process/launch.ts";
import type { BlobKind } from "../../store/store.ts";
import { formatDuration, plural } from "../../util/text.ts";
import type { Worktree, WorktreeSource, Worktrees } from "../../worktrees/worktree.ts";
import type { Collected } from "../reports/collect.ts";
import { collectReport } from "../reports/collect.ts";
import type { TestResult } from "../reports/test-results.ts";

/** What it takes to run a repository's gates on `source.commit`. */
export interface GateContext {
  worktrees: Worktrees;
  launcher: Launcher;
  source: WorktreeSource;
  policy: Policy;
  signal: AbortSignal;
  putBlob(kind: BlobKind, content: string | Uint8Array): Promise<string>;
  onOutput(text: string): void;
}

export interface GateRun {
  gate: Gate;
  result: Verdict["result"];
  durationMs: number;
  output: string;
  tests: TestResult[] | null;
  blockedHosts: BlockedHost[];
}

const maxFailuresShown = 50;

/** One launch of one gate. */
export async function runGate(context: GateContext, worktree: Worktree, gate: Gate): Promise<GateRun> {
  const { launcher, signal } = context;
  const report = gate.report && (await collectReport(gate.report, worktree, launcher.inside(worktree.place)));
  const readable = report?.readable ?? ((text: string): string => text);
  const exit = await launcher.launch({
    phase: "gates",
    repository: context.source.repository,
    place: worktree.place,
    command: "sh",
    args: ["-c", gate.report?.command ?? gate.run],
    env: report?.env,
    timeoutMs: gate.timeoutMs,
    signal,
    onLine: report?.onLine,
    onOutput: (text: string): void => context.onOutput(readable(text)),
  });
  signal.throwIfAborted();

  const collected = (await report?.finish()) ?? { tests: null, problems: [] };
  const failures = collected.tests?.filter(({ status }) => status === "failed") ?? [];
  const printed = withoutPath(readable(exit.output), launcher.inside(worktree.place).worktree);
  const remarks = remarksOn(gate, exit, collected, failures, printed).map((remark) => `\n[divisi] ${remark}\n`);
  // Paths in the output are relative to this folder, which people and annotations both need to know.
  const heading = gate.detected && gate.run.startsWith("cd ") ? `$ ${gate.run}\n` : "";
  return {
    gate,
    result: couldNotStart(exit) ? "not-run" : exit.code === 0 && failures.length === 0 ? "passed" : "failed",
    durationMs: exit.durationMs,
    output: heading + printed + remarks.join(""),
    tests: collected.tests,
    blockedHosts: exit.blockedHosts,
  };
}

/** A shell gives 127 for a command that it cannot find, and 126 for one that it cannot execute. */
function couldNotStart({ ending, code }: Exit): boolean {
  return ending === "not-started" || code === 126 || code === 127;
}

function withoutPath(output: string, root: string): string {
  return output.replaceAll(`file://${root}/`, "./").replaceAll(`${root}/`, "./");
}

function remarksOn(gate: Gate, exit: Exit, { problems }: Collected, failures: TestResult[], printed: string): string[] {
  const remarks = [...problems];
  if (exit.ending === "timed-out") remarks.push(`The gate was stopped after ${formatDuration(gate.timeoutMs)}.`);
  if (exit.code === 0 && failures.length > 0) {
    remarks.push(`The command exited with 0, but its report has ${plural(failures.length, "failure")}.`);
  }
  const unseen = failures.filter(({ name, title }) => !printed.includes(title ?? name));
  for (const { name, message = "" } of unseen.slice(0, maxFailuresShown)) remarks.push(`Failed: ${name}\n${message}`);
  if (unseen.length > maxFailuresShown) remarks.push(`${unseen.length - maxFailuresShown} more failures are cut.`);
  return remarks;
}
