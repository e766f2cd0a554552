import type { Gate, Setup } from "../../orchestrator/core/model/gate.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { listed } from "../../util/text.ts";
import type { SetupExit, Worktree } from "../../worktrees/worktree.ts";
import { UnstorableChange } from "../../worktrees/worktree.ts";
import { setupFor } from "../detect/detect.ts";
import type { GateContext } from "./gate.ts";
import { type GateRun, runGate } from "./gate.ts";

/** A clean checkout after set-up, in which every gate finds the tracked files exactly as the tree has them. */
export interface Checkout extends AsyncDisposable {
  notices: Notice[];
  setup: SetupExit | null;
  run(gates: Gate[]): Promise<GateRun[]>;
}

const maxPatchBytes = 32 * 1024;

export async function openCheckout(context: GateContext, tree: string): Promise<Checkout> {
  const worktree = await context.worktrees.open(context.source);
  try {
    return {
      notices: worktree.notices,
      setup: context.policy.setup && (await setUp(context, worktree, tree, context.policy.setup)),
      run: (gates: Gate[]): Promise<GateRun[]> => runGates(context, worktree, tree, gates),
      [Symbol.asyncDispose]: async (): Promise<void> => await worktree[Symbol.asyncDispose](),
    };
  } catch (error) {
    await worktree[Symbol.asyncDispose]();
    throw error;
  }
}

async function setUp(context: GateContext, worktree: Worktree, tree: string, setup: Setup): Promise<SetupExit> {
  const { source, signal, onOutput } = context;
  const exit = await worktree.setUp(await setupFor(source.mirror.tree(tree), setup), { signal, onOutput });
  signal.throwIfAborted();
  if (!exit.ok || !exit.launched) return exit;
  return { ...exit, output: exit.output + (await undoRewrites(context, worktree, tree, "Set-up")) };
}

async function runGates(context: GateContext, worktree: Worktree, tree: string, gates: Gate[]): Promise<GateRun[]> {
  const runs: GateRun[] = [];
  for (const gate of gates) {
    const run = await runGate(context, worktree, gate);
    const isLastAndPassed = gate === gates.at(-1) && run.result === "passed";
    const rewrites = isLastAndPassed ? "" : await undoRewrites(context, worktree, tree, "This gate");
    runs.push({ ...run, output: run.output + rewrites });
  }
  // A gate that failed may have been stopped halfway through a download.
  if (runs.every(({ result }) => result === "passed")) await worktree.keepDownloads();
  return runs;
}

/** Restores the tracked files that a process changed, and returns a note with its patch. New files stay. */
async function undoRewrites({ source }: GateContext, worktree: Worktree, tree: string, who: string): Promise<string> {
  const { mirror } = source;
  const undone = "Gates judge the files as committed, so this was undone";
  try {
    const edited = await worktree.undoEdits();
    if (edited === tree) return "";
    const paths = (await mirror.changes(tree, edited)).map(({ path }) => path);
    const patch = await mirror.patch(tree, edited, { maxBytes: maxPatchBytes });
    return `\n[divisi] ${who} rewrote ${listed(paths)}. ${undone}:\n${patch}`;
  } catch (error) {
    if (!(error instanceof UnstorableChange)) throw error;
    return `\n[divisi] ${who} rewrote tracked files. ${undone}.\n`;
  }
}

/** The wanted gates in their order, with those whose output they may use. */
export function withPrerequisites(gates: Gate[], wanted: Gate[]): Gate[] {
  const chosen: Gate[] = [];
  for (const gate of gates.toReversed()) {
    const isNeeded = chosen.some(({ detected, needs }) => !detected || needs?.includes(gate.name));
    if (isNeeded || wanted.includes(gate)) chosen.unshift(gate);
  }
  return chosen;
}
