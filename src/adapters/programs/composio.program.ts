// `ao spawn` returns at once and works in a worktree of its own, so this waits for the session and takes its change.

import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { applyPatch, git, run } from "./lib/commands.ts";
import { main, ProgramFailure } from "./lib/main.ts";

const baseBranch = "divisi-base";
const pollMs = 3000;
const stalled = ["exited", "idle", "waiting_input", "blocked"];

const Sessions = z.array(z.object({ name: z.string(), activity: z.string().nullish() }));
const Status = z.union([Sessions, z.object({ data: Sessions }).transform(({ data }) => data)]);

await main<{ pointerPrompt: string }>(async ({ command, model, folders, settings, options }) => {
  const ao = async (...args: string[]): Promise<string> => (await run(String(command), args)).stdout.toString();
  const base = await commitBase(folders.worktree);
  process.env.AO_CONFIG_PATH = `${folders.tmp}/agent-orchestrator.yaml`;
  const agentConfig = model === null ? {} : { model };
  const project = { repo: "divisi/task", path: folders.worktree, defaultBranch: baseBranch, agentConfig };
  writeFileSync(
    process.env.AO_CONFIG_PATH,
    JSON.stringify({ defaults: { notifiers: [] }, projects: { task: project } }),
  );

  const session = /^SESSION=(\S+)/m.exec(
    await ao("spawn", ...(settings.args ?? []), "--prompt", options.pointerPrompt),
  )?.[1];
  if (session === undefined) throw new ProgramFailure("infrastructure", "`ao spawn` named no session");
  try {
    const answered = (): boolean => existsSync(`${folders.tmp}/answer.md`);
    while (!answered()) {
      const sessions = parseJsonAs(Status, await ao("status", "--json"));
      if (sessions === null)
        throw new ProgramFailure("infrastructure", "`ao status --json` printed no list of sessions");
      const { activity } = sessions.find(({ name }) => name === session) ?? { activity: "exited" };
      if (answered()) break;
      if (stalled.includes(activity ?? ""))
        throw new ProgramFailure("work", `its session gave no answer (${activity})`);
      await sleep(pollMs);
    }
    await takeChange(base, folders.worktree);
    return "";
  } finally {
    await ao("session", "kill", session).catch(() => {});
  }
});

/** A session starts from `origin`, so the worktree as it stands becomes a branch there. */
async function commitBase(worktree: string): Promise<string> {
  await git(["add", "-A"]);
  const base = await git(["commit-tree", "-p", "HEAD", "-m", "Start", await git(["write-tree"])]);
  await git(["branch", "-f", baseBranch, base]);
  await git(["remote", "add", "origin", worktree]);
  await git(["fetch", "-q", "origin"]);
  return base;
}

async function takeChange(base: string, worktree: string): Promise<void> {
  const listed = await git(["worktree", "list", "--porcelain"]);
  const cwd = listed.match(/(?<=^worktree ).+/gm)?.find((path) => path !== realpathSync(worktree));
  if (cwd === undefined) throw new ProgramFailure("infrastructure", "its session has no worktree");
  await git(["add", "-A"], { cwd });
  await applyPatch((await run("git", ["diff", "--cached", "--binary", "--no-renames", base], { cwd })).stdout);
}
