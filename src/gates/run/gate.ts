import type { BlockedHost, Gate, Verdict } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import type { Exit, Launcher } from "../../sandbox/launch.ts";
import type { BlobKind } from "../../store/schema.ts";
import { formatDuration, plural } from "../../util/text.ts";
import type { Worktree, WorktreeSource, Worktrees } from "../../worktrees/worktree.ts";
import type { CollectedReport } from "../reports/collect.ts";
import { collectReport } from "../reports/collect.ts";
import { type TestReport, type TestResult, toReport } from "../reports/test-results.ts";

/** What is needed to run a repository's gates on `source.commit`. */
export interface GateContext {
  worktrees: Worktrees;
  launcher: Launcher;
  source: WorktreeSource;
  policy: Policy;
  signal: AbortSignal;
  putBlob(kind: BlobKind, content: string | Uint8Array): Promise<string>;
  getBlob(digest: string): Promise<Buffer>;
  onOutput(text: string): void;
}

export interface GateRun {
  gate: Gate;
  result: Verdict["result"];
  durationMs: number;
  output: string;
  tests: TestReport | null;
  /** A test failed, and then passed when its own runner tried it again. */
  flaky: boolean;
  blockedHosts: BlockedHost[];
}

const maxFailuresShown = 50;

/** Runs one gate once. */
export async function runGate(context: GateContext, worktree: Worktree, gate: Gate): Promise<GateRun> {
  const { launcher, signal } = context;
  const report = gate.report && (await collectReport(gate.report, worktree, launcher.inside(worktree.dirs)));
  const readable = report?.readable ?? ((text: string): string => text);
  const exit = await launcher.launch({
    phase: "gates",
    repository: context.source.repository,
    dirs: worktree.dirs,
    ...worktree.environment,
    command: "sh",
    args: ["-c", gate.report?.command ?? gate.run],
    env: { ...(context.source.base && { DIVISI_BASE: context.source.base.commit }), ...report?.env },
    timeoutMs: gate.timeoutMs,
    signal,
    onLine: report?.onLine,
    onOutput: (text: string): void => context.onOutput(readable(text)),
  });
  signal.throwIfAborted();

  const collected = (await report?.finish()) ?? { tests: null, problems: [] };
  const failures = collected.tests?.filter(({ status }) => status === "failed") ?? [];
  const printed = relativizePaths(readable(exit.output), launcher.inside(worktree.dirs).worktree);
  const notes = outputNotes(gate, exit, collected, failures, printed).map((remark) => `\n[divisi] ${remark}\n`);
  // Paths in the output are relative to the `cd` folder, so readers and annotations need to see it.
  const heading = gate.detected && gate.run.startsWith("cd ") ? `$ ${gate.run}\n` : "";
  return {
    gate,
    result: couldNotStart(exit) ? "not-run" : exit.code === 0 && failures.length === 0 ? "passed" : "failed",
    durationMs: exit.durationMs,
    output: heading + printed + notes.join(""),
    tests: collected.tests && toReport(collected.tests),
    flaky: collected.tests?.some((test) => test.flaky) === true,
    blockedHosts: exit.blockedHosts,
  };
}

/** A shell gives 127 for a command that it cannot find, and 126 for one that it cannot execute. */
function couldNotStart({ ending, code }: Exit): boolean {
  return ending === "not-started" || code === 126 || code === 127;
}

function relativizePaths(output: string, root: string): string {
  return output.replaceAll(`file://${root}/`, "./").replaceAll(`${root}/`, "./");
}

function outputNotes(
  gate: Gate,
  exit: Exit,
  { problems }: CollectedReport,
  failures: TestResult[],
  printed: string,
): string[] {
  const notes = [...problems];
  if (exit.ending === "timed-out") notes.push(`The gate was stopped after ${formatDuration(gate.timeoutMs)}.`);
  if (exit.code === 0 && failures.length > 0) {
    notes.push(`The command exited with 0, but its report has ${plural(failures.length, "failure")}.`);
  }
  const notPrinted = failures.filter(({ name, title }) => !printed.includes(title ?? name));
  for (const { name, message = "" } of notPrinted.slice(0, maxFailuresShown)) notes.push(`Failed: ${name}\n${message}`);
  if (notPrinted.length > maxFailuresShown)
    notes.push(`${notPrinted.length - maxFailuresShown} more failures are cut.`);
  return notes;
}
