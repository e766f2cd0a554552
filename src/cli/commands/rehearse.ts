import { InvalidArgumentError } from "commander";
import { localRepository } from "../../git/local-repository.ts";
import type { LocalTarget } from "../../local/forge.ts";
import { type CommitResult, Rehearsal, type RehearsalServices } from "../../local/rehearsal/rehearsal.ts";
import { createLocalLauncher, openLocal, runToEnd } from "../../server/local.ts";
import { stopRequested } from "../../util/signals.ts";
import { type CommandDefinition, example } from "../command.ts";
import { printJson, say } from "../terminal.ts";

interface RehearseOptions {
  commits: number;
  json?: boolean;
}

export const define: CommandDefinition = (program, exit) => {
  program
    .command("rehearse")
    .description("See whether Divisi works on this repository, with no model and no spend")
    .option("--commits <count>", "how many of the last commits to pass through the gates", parseCount, 10)
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("divisi rehearse --commits 3"))
    .action(async (options: RehearseOptions) => exit(await rehearse(options)));
};

function parseCount(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number, or 0 to try only HEAD.");
  return Number(text);
}

async function rehearse({ commits: count }: RehearseOptions): Promise<number> {
  const checkout = await localRepository(process.cwd());
  const stopped = stopRequested();
  await using local = await openLocal(say, { isTemporary: true });
  const launcher = await createLocalLauncher(local, checkout satisfies LocalTarget);
  const complete: RehearsalServices["complete"] = async (run, perform) => {
    await local.runs.start(run);
    const state = await runToEnd(local, run.id, launcher, { perform, stopped });
    if (!state) throw new Error("Interrupted.");
    return state;
  };
  const { mirrors, store } = local.driver;
  const rehearsal = new Rehearsal({ mirrors, runs: local.runs, blobs: store.blobs, complete }, checkout);
  const { attention, ...base } = await rehearsal.gateBase();
  const commits: CommitResult[] = [];
  for (const commit of await rehearsal.lastCommits(count)) commits.push(await rehearsal.judge(commit));
  const ok = base.green && commits.every(({ status }) => status !== "refused");
  printJson({ ok, base, commits, attention });
  return ok ? 0 : 1;
}
