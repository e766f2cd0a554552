import { readFile } from "node:fs/promises";
import { readSettingsFileFrom } from "../../config/repository.ts";
import type { LocalRepository } from "../../git/local-repository.ts";
import { type LocalTarget, localRepositoryName } from "../../local/forge.ts";
import type { NewRun } from "../../orchestrator/runtime/ports.ts";
import { newRunId } from "../../orchestrator/runtime/run-id.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { clip } from "../../util/text.ts";
import { say } from "../terminal.ts";
import type { Local } from "./local.ts";

export interface LocalRequest {
  command: "run" | "plan";
  goal: string | undefined;
  plan?: string;
  agent?: string;
  model?: string;
  budget?: number;
}

/** A run on the repository's HEAD, under the settings in its working tree. */
export async function newLocalRun(
  { driver, runs }: Local,
  checkout: LocalRepository,
  asked: LocalRequest,
): Promise<NewRun> {
  const { root, head, author } = checkout;
  const repository = localRepositoryName(root);
  const mirror = await driver.mirrors.open(repository);
  await mirror.fetch(async () => ({ url: root }), [head.commit]);

  const command = { agent: asked.agent, model: asked.model, budgetUsd: asked.budget };
  const policy = await runs.policy({
    repository,
    mirror,
    commit: head.commit,
    settingsFile: readSettingsFileFrom(root),
    command,
  });
  const file = asked.plan;
  const plan =
    file === undefined ? null : runs.readPlan({ file, content: await readPlanFile(file), policy, takenIds: [] });
  if (checkout.dirty) say("Warning: there are uncommitted changes. The run starts from HEAD, and will not see them.");

  const id = newRunId(new Date());
  const body = asked.goal?.trim() || "Carry out the plan.";
  return {
    id,
    forge: "local",
    repository,
    issue: null,
    pull: null,
    request: {
      title: clip(body.split("\n", 1)[0] ?? "", 200, ""),
      body,
      instructions: "",
      context: [],
      images: [],
      omissions: [],
    },
    command: asked.command,
    by: author.name,
    authorCanWrite: true,
    approvedBy: null,
    parent: null,
    base: { ...head, branch: checkout.branch },
    start: head,
    branch: `divisi/${id}`,
    bundles: [],
    takenIds: [],
    plan,
    policy,
    target: { root, author } satisfies LocalTarget,
    exclusive: null,
  };
}

async function readPlanFile(file: string): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (error) {
    const cause = `The plan file ${file} cannot be read (${messageOf(error)}).`;
    throw new UserError({ cause, remedy: "Check the path given to --plan." }, { cause: error });
  }
}
