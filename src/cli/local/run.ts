import { planToYaml } from "../../config/plan.ts";
import { localRepository } from "../../git/local-repository.ts";
import { publishLocally } from "../../local/forge.ts";
import { Plan } from "../../orchestrator/core/model/plan.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { isPlanOnly } from "../../orchestrator/core/views.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import { rowOf } from "../../orchestrator/runtime/rows.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { printJson, say } from "../terminal.ts";
import { explain } from "./explain.ts";
import { carryOn, claimRun, type Local, launcherFor, openLocal } from "./local.ts";
import { type LocalRequest, newLocalRun } from "./new-run.ts";
import { printResult } from "./result.ts";

/** `divisi run` and `divisi plan`. Each function gives the exit status. */
export async function startLocalRun(asked: LocalRequest, json: boolean): Promise<number> {
  const checkout = await localRepository(process.cwd());
  await using local = await openLocal();
  const run = await newLocalRun(local, checkout, asked);
  const launcher = await launcherFor(local, run.target);
  using _claim = claimRun(local, run.id);
  await local.runs.start(run);
  say(`Run ${run.id}`);
  return await conclude(local, run.id, await carryOn(local, run.id, launcher), json);
}

export async function resumeLocalRun(id: string, json: boolean): Promise<number> {
  await using local = await openLocal();
  const run = await local.driver.store.runs.get(id);
  if (run?.forge !== "local") {
    const cause = run
      ? `Run ${id} belongs to the server, which goes on with it by itself.`
      : `There is no run ${id} in this DIVISI_HOME.`;
    throw new UserError({ cause, remedy: "`divisi status` lists the runs." });
  }
  using _claim = claimRun(local, id);
  say(`Run ${id}`);
  return await conclude(local, id, await carryOn(local, id, await launcherFor(local, run.target)), json);
}

async function conclude(local: Local, id: string, run: RunState | null, json: boolean): Promise<number> {
  const { store } = local.driver;
  const stopEarly = (error: string): number => {
    say(error);
    if (json) printJson({ error, run: id });
    return 1;
  };
  if (!run) return stopEarly(`Interrupted. Finished work is kept: go on with \`divisi run --resume ${id}\`.`);

  await explain(store, run);
  let head: string | null;
  try {
    head = await publishLocally(store, local.runs, await rowOf(store, id));
  } catch (error) {
    return stopEarly(messageOf(error));
  }
  if (!isPlanOnly(run)) return printResult(run, head, json);

  const outline = run.plannerCalls.at(-1)?.report?.plan;
  if (!outline) return stopEarly(run.outcome?.reason ?? "No plan was made.");
  const plan = await readJsonBlob(store.blobs, outline.digest, Plan);
  if (json) printJson(plan);
  else process.stdout.write(planToYaml(plan));
  return 0;
}
