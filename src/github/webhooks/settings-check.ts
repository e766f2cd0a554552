import * as z from "zod";
import { pickExistingFile, type SettingsFile } from "../../config/files.ts";
import { InvalidFile } from "../../config/reader/errors.ts";
import { checkFileSize } from "../../config/reader/limits.ts";
import { settingsFiles } from "../../config/repository.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import { UserError } from "../../util/errors.ts";
import { paragraphs } from "../../util/text.ts";
import { type CheckContent, ensureCheckRuns } from "../api/check-runs.ts";
import type { RepositoryApi } from "../api/client.ts";
import { unlessMissing } from "../api/errors.ts";
import { problemText } from "../messages/phrases.ts";
import { bullets, code } from "../messages/safe.ts";
import { settingsCheck } from "../publish/checks.ts";
import type { RepoContext } from "../repo-context.ts";
import type { GitHubServices } from "../services.ts";

/** Validates the settings file of a pull request that changes it. Nothing in it is run, so forks get the check too. */
export async function checkSettings(
  services: GitHubServices,
  repo: RepoContext,
  { number, key }: { number: number; key: string },
): Promise<void> {
  const { octokit, name } = repo.api;
  const { pulls } = octokit.rest;
  const files = await octokit.paginate(pulls.listFiles, { ...name, pull_number: number, per_page: 100 });
  const changed = files.flatMap(({ filename, previous_filename }) => [filename, previous_filename]);
  if (!settingsFiles.some((file) => changed.includes(file))) return;

  const { head, base } = (await pulls.get({ ...name, pull_number: number })).data;
  const content = await readPolicy(services, repo, head.sha, base.sha).then(passingCheck, failingCheck);
  // A re-run names no pull request when that comes from a fork, so the id starts with its number.
  const check = { name: settingsCheck, externalId: `${number}:${key}`, content: async () => content };
  await ensureCheckRuns(repo.api, head.sha, [check]);
}

async function readPolicy(
  { mirrors, runs }: GitHubServices,
  { api, fullName: repository }: RepoContext,
  head: string,
  base: string,
): Promise<Policy> {
  const settingsFile = await fetchSettingsFile(api, head);
  const mirror = (await mirrors.open(repository)).withSignal(api.signal);
  await mirror.fetch(() => api.remote("read"), [base]);
  return runs.policy({ repository, mirror, commit: base, settingsFile, command: {} });
}

function passingCheck({ gates }: Policy): CheckContent {
  const lines = gates.map(({ name, run, detected }) => `${code(name)}: ${code(run)}${detected ? " (detected)" : ""}`);
  const summary = paragraphs(
    "They take effect once they are on the base branch.",
    gates.length === 0 ? "No gate is named or detected, so work would be unverified." : "The gates would be:",
    bullets(lines),
  );
  return { conclusion: "success", title: "The settings are valid", summary };
}

function failingCheck(error: unknown): CheckContent {
  if (!(error instanceof UserError)) throw error;
  const failures =
    error instanceof InvalidFile
      ? error.errors.map(({ line = 1, cause, remedy }) => ({ path: error.file, line, message: `${cause} ${remedy}` }))
      : [];
  return { conclusion: "failure", title: "The settings are not valid", summary: problemText(error.problem), failures };
}

const File = z.object({ type: z.literal("file"), size: z.number(), content: z.string() });

/** The settings file at a commit, or on the default branch, fetched without a mirror. Throws a `UserError`. */
export async function fetchSettingsFile({ octokit, name }: RepositoryApi, ref?: string): Promise<SettingsFile | null> {
  async function fetchFile(path: string): Promise<{ file: string; content: Buffer | null }> {
    const response = await unlessMissing(octokit.rest.repos.getContent({ ...name, path, ...(ref && { ref }) }));
    const found = File.safeParse(response?.data).data;
    if (found) checkFileSize(path, found.size);
    return { file: path, content: found ? Buffer.from(found.content, "base64") : null };
  }
  return pickExistingFile(await Promise.all(settingsFiles.map(fetchFile)));
}
