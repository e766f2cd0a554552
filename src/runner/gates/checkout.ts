import type { Gate, Setup } from "../../orchestrator/model/gate.ts";
import type { Notice } from "../../orchestrator/model/values.ts";
import { listed } from "../../text.ts";
import type { SetupExit, Worktree } from "../worktrees/worktree.ts";
import type { GateContext } from "./context.ts";
import { type GateRun, runGate } from "./run-gate.ts";

/** A clean checkout after set-up, in which every gate finds the tracked files exactly as the tree has them. */
export interface Checkout extends AsyncDisposable {
  notices: Notice[];
  setup: SetupExit | null;
  run(gates: Gate[]): Promise<GateRun[]>;
}

const maxPatchBytes = 32 * 1024;
/** Large, and not worth storing just because a repository forgot to ignore them. */
const caches = ["target", "**/node_modules", "**/__pycache__", "**/.*_cache"];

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
  const { signal, onOutput } = context;
  const exit = await worktree.setUp(await safeToReuse(context, tree, setup), { signal, onOutput });
  signal.throwIfAborted();
  if (!exit.ok || exit.reused) return exit;
  return { ...exit, output: exit.output + (await undoRewrites(context, worktree, tree, "Set-up")) };
}

/** The base's install built none of the repository's code, but a change may have added a step that does. */
async function safeToReuse({ source }: GateContext, tree: string, setup: Setup): Promise<Setup> {
  if (!setup.reuse) return setup;
  const { detectGates } = await import("./detect/detect.ts");
  const now = await detectGates(source.mirror.tree(tree));
  return now.setup?.reuse ? setup : { run: setup.run, detected: setup.detected };
}

async function runGates(context: GateContext, worktree: Worktree, tree: string, gates: Gate[]): Promise<GateRun[]> {
  const runs: GateRun[] = [];
  for (const gate of gates) {
    const run = await runGate(context, worktree, gate);
    const nothingFollows = gate === gates.at(-1) && run.result === "passed";
    const rewrites = nothingFollows ? "" : await undoRewrites(context, worktree, tree, "This gate");
    runs.push({ ...run, output: run.output + rewrites });
  }
  return runs;
}

/** Puts back the tracked files that a process changed, and says what it did to them. New files stay. */
async function undoRewrites({ source }: GateContext, worktree: Worktree, tree: string, who: string): Promise<string> {
  const { mirror } = source;
  const now = await worktree.snapshot(caches);
  if (now === tree) return "";
  const paths = (await mirror.changes(tree, now)).filter(({ status }) => status !== "added").map(({ path }) => path);
  if (paths.length === 0) return "";
  const edits = paths.map((path) => ({ path, from: tree }));
  const restored = await mirror.edit(now, edits);
  await worktree.restore(restored);
  const patch = await mirror.patch(restored, now, { maxBytes: maxPatchBytes });
  return `\n[divisi] ${who} rewrote ${listed(paths)}. Gates judge the files as committed, so this was undone:\n${patch}`;
}
