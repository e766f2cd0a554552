import { InvalidFile } from "../../config/reader/faults.ts";
import { settingsFiles } from "../../config/repository.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import { UserError } from "../../util/errors.ts";
import { paragraphs } from "../../util/text.ts";
import { type CheckContent, ensureCheckRuns } from "../api/check-runs.ts";
import { bullets, code } from "../messages/safe.ts";
import { problemText } from "../messages/words.ts";
import { settingsCheck } from "../publish/check-ids.ts";
import { fetchSettingsFile } from "./settings-file.ts";
import type { Visit } from "./visit.ts";

/** Validates the settings file of a pull request that changes it. Nothing in it is run, so forks get the check too. */
export async function checkSettings(visit: Visit, { number, key }: { number: number; key: string }): Promise<void> {
  const { octokit, name } = visit.api;
  const { pulls } = octokit.rest;
  const files = await octokit.paginate(pulls.listFiles, { ...name, pull_number: number, per_page: 100 });
  const changed = files.flatMap(({ filename, previous_filename }) => [filename, previous_filename]);
  if (!settingsFiles.some((file) => changed.includes(file))) return;

  const { head, base } = (await pulls.get({ ...name, pull_number: number })).data;
  const content = await policyAt(visit, head.sha, base.sha).then(valid, invalid);
  // A re-run names no pull request when that comes from a fork, so the id starts with its number.
  const check = { name: settingsCheck, externalId: `${number}:${key}`, content: async () => content };
  await ensureCheckRuns(visit.api, head.sha, [check]);
}

async function policyAt({ api, mirrors, runs, repository }: Visit, head: string, base: string): Promise<Policy> {
  const settingsFile = await fetchSettingsFile(api, head);
  const mirror = await mirrors.open(repository);
  await mirror.fetch(() => api.remote("read"), [base]);
  return runs.policy({ repository, mirror, commit: base, settingsFile, command: {} });
}

function valid({ gates }: Policy): CheckContent {
  const listed = gates.map(({ name, run, detected }) => `${code(name)}: ${code(run)}${detected ? " (detected)" : ""}`);
  const summary = paragraphs(
    "They take effect once they are on the base branch.",
    gates.length === 0 ? "No gate is named or detected, so work would be unverified." : "The gates would be:",
    bullets(listed),
  );
  return { conclusion: "success", title: "The settings are valid", summary };
}

function invalid(error: unknown): CheckContent {
  if (!(error instanceof UserError)) throw error;
  const failures =
    error instanceof InvalidFile
      ? error.faults.map(({ line = 1, cause, remedy }) => ({ path: error.file, line, message: `${cause} ${remedy}` }))
      : [];
  return { conclusion: "failure", title: "The settings are not valid", summary: problemText(error.problem), failures };
}
