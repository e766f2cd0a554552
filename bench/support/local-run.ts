import assert from "node:assert/strict";
import { join } from "node:path";
import type { RunEvent } from "../../src/orchestrator/core/model/events.ts";
import { divisi, execute, git, type Installation, install } from "./product.ts";
import { type Files, scratch } from "./scratch.ts";

export interface LocalRun extends Installation {
  root: string;
  /** With a goal the agent is asked for the plan. Otherwise it is given as a file. */
  goal?: string;
  env?: NodeJS.ProcessEnv;
}

export interface Finished {
  /** From the start of the process to its exit. */
  ms: number;
  events: RunEvent[];
}

/** One `divisi run` with a new DIVISI_HOME. Every task must land at its first attempt, through its gate. */
export async function localRun(run: LocalRun): Promise<Finished> {
  const { root, tasks, goal } = run;
  const options = { cwd: root, env: { ...install(run), ...run.env } };
  const asked = goal ? [goal] : ["--plan", join(scratch({ "plan.json": JSON.stringify({ tasks }) }), "plan.json")];
  const started = performance.now();
  const { stdout } = await execute(process.execPath, [divisi, "run", "--json", ...asked], options);
  const ms = performance.now() - started;

  const { status, head, auditLog } = JSON.parse(stdout);
  assert.equal(status, "succeeded");
  const changed = await git(root, "diff", "--name-only", "HEAD", `${head}^`);
  assert.deepEqual(changed.trimEnd().split("\n").sort(), tasks.flatMap(({ files }) => files).sort());
  const log = await git(root, "show", `${head}:${auditLog}`);
  const events = log
    .trimEnd()
    .split("\n")
    .map((line): RunEvent => JSON.parse(line));
  assert.equal(events.filter(({ type }) => type === "agent.launched").length, tasks.length + (goal ? 1 : 0));
  const rounds = events.flatMap(({ type, data }) => (type === "candidate.gated" ? [data.verdicts] : []));
  assert(rounds.length >= tasks.length && rounds.every(([verdict]) => verdict?.result === "passed"));
  return { ms, events };
}

/** A repository with one commit and one gate. With null, the gate is detected. */
export async function repository(gate: string | null, files: Files = {}): Promise<string> {
  const settings = JSON.stringify({ parallel: 4, ...(gate && { gates: { test: gate } }) });
  const root = scratch({ "README.md": "# Project\n", ".github/divisi.yml": settings, ...files });
  await git(root, "init", "-qb", "main");
  await git(root, "add", "-A");
  await git(root, "commit", "-qm", "Start");
  return root;
}
