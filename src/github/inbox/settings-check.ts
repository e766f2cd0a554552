import { InvalidFile } from "../../config/reader/faults.ts";
import { settingsFiles } from "../../config/repository.ts";
import { UserError } from "../../errors.ts";
import type { Policy } from "../../orchestrator/model/policy.ts";
import { persist } from "../api/faults.ts";
import { problemText } from "../orders/answers.ts";
import { bullets, code, paragraphs } from "../text/safe.ts";
import { fetchSettingsFile } from "./settings-file.ts";
import type { Visit } from "./visit.ts";

export const SETTINGS_CHECK = "divisi settings";

const MOST_ANNOTATIONS = 50;

/** Validates the settings file of a pull request that changes it. Nothing in it is run, so forks get the check too. */
export async function checkSettings(visit: Visit, { number, key }: { number: number; key: string }): Promise<void> {
  const { octokit, name, identity, signal } = visit.api;
  const { checks, pulls } = octokit.rest;
  const files = await octokit.paginate(pulls.listFiles, { ...name, pull_number: number, per_page: 100 });
  const changed = files.flatMap(({ filename, previous_filename }) => [filename, previous_filename]);
  if (!settingsFiles.some((file) => changed.includes(file))) return;

  const { head, base } = (await pulls.get({ ...name, pull_number: number })).data;
  const verdict = await policyAt(visit, head.sha, base.sha).then(valid, invalid);
  // A re-run names no pull request when that comes from a fork, so the id starts with its number.
  const check = { name: SETTINGS_CHECK, head_sha: head.sha, external_id: `${number}:${key}` };
  await persist(async () => {
    const filter = { ref: head.sha, check_name: check.name, app_id: (await identity()).appId, filter: "all" } as const;
    const posted = await octokit.paginate(checks.listForRef, { ...name, ...filter, per_page: 100 });
    if (posted.some(({ external_id }) => external_id === check.external_id)) return;
    await checks.create({ ...name, ...check, status: "completed", ...verdict });
  }, signal);
}

async function policyAt({ api, mirrors, runs, repository }: Visit, head: string, base: string): Promise<Policy> {
  const settingsFile = await fetchSettingsFile(api, head);
  const mirror = await mirrors.open(repository);
  await mirror.fetch(() => api.remote("read"), [base]);
  return runs.policy({ repository, mirror, commit: base, settingsFile, command: {} });
}

function valid({ gates }: Policy): object {
  const listed = gates.map(({ name, run, detected }) => `${code(name)}: ${code(run)}${detected ? " (detected)" : ""}`);
  const summary = paragraphs(
    "They take effect once they are on the base branch.",
    gates.length === 0 ? "No gate is named or detected, so work would be unverified." : "The gates would be:",
    bullets(listed),
  );
  return { conclusion: "success", output: { title: "The settings are valid", summary } };
}

function invalid(error: unknown): object {
  if (!(error instanceof UserError)) throw error;
  const annotations =
    error instanceof InvalidFile
      ? error.faults.slice(0, MOST_ANNOTATIONS).map(({ line = 1, cause, remedy }) => ({
          path: error.file,
          start_line: line,
          end_line: line,
          annotation_level: "failure",
          message: `${cause} ${remedy}`,
        }))
      : [];
  const output = { title: "The settings are not valid", summary: problemText(error.problem), annotations };
  return { conclusion: "failure", output };
}
