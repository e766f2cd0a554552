import { needsDetection, resolvePolicy } from "../../config/policy.ts";
import { parseRepositorySettings, readSettingsFile } from "../../config/repository.ts";
import type { Tree } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import { UserError } from "../../util/errors.ts";
import type { Policy } from "../core/model/policy.ts";
import type { Driver } from "./driver.ts";
import type { PolicyInput } from "./ports.ts";
import { resolveAgentName } from "./roster.ts";

export async function loadPolicy(driver: Driver, input: PolicyInput): Promise<Policy> {
  const tree = input.mirror.tree(input.commit);
  await checkRoomForReceipt(tree);
  const file = input.settingsFile === undefined ? await readSettingsFile(tree) : input.settingsFile;
  const settings = file ? parseRepositorySettings(file.file, file.content) : {};
  const grants = driver.settings.grants(input.repository);
  const detector = needsDetection(settings, grants) ? await import("../../gates/detect/detect.ts") : null;
  return resolvePolicy({
    settings,
    grants,
    detected: (await detector?.detectGates(tree)) ?? null,
    command: input.command,
    environmentAgent: driver.settings.env.DIVISI_AGENT || undefined,
    autoAgent: await autoAgent(driver),
    agentName: (name, where) => resolveAgentName(driver.availableAgents, name, where),
  });
}

/** The commit that adds the log is not gated, so it must not have to remove anything. */
async function checkRoomForReceipt(tree: Tree): Promise<void> {
  for (const path of [".divisi", ".divisi/audit"]) {
    const entry = await tree.entry(path);
    if (entry === null) return;
    if (entry.mode === modes.folder) continue;
    throw new UserError({
      cause: `The audit log goes into the folder \`${path}\`, but the repository has a file, link or submodule of that name.`,
      remedy: "Rename or remove it, and commit that.",
    });
  }
}

async function autoAgent({ availableAgents: { agents, hasOtherRunners }, store }: Driver): Promise<string | undefined> {
  const offered = hasOtherRunners ? (await store.runners.live()).flatMap((runner) => runner.agents) : undefined;
  return agents.auto(offered)?.name;
}
