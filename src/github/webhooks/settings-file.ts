import * as z from "zod";
import { onlyOne, type SettingsFile } from "../../config/files.ts";
import { refuseOversize } from "../../config/reader/limits.ts";
import { settingsFiles } from "../../config/repository.ts";
import type { RepositoryApi } from "../api/client.ts";
import { unlessMissing } from "../api/replies.ts";

const File = z.object({ type: z.literal("file"), size: z.number(), content: z.string() });

/** The settings file at a commit, or on the default branch, with no need of a mirror. Throws a `UserError`. */
export async function fetchSettingsFile({ octokit, name }: RepositoryApi, ref?: string): Promise<SettingsFile | null> {
  async function spelling(path: string): Promise<{ file: string; content: Buffer | null }> {
    const reply = await unlessMissing(octokit.rest.repos.getContent({ ...name, path, ...(ref && { ref }) }));
    const found = File.safeParse(reply?.data).data;
    if (found) refuseOversize(path, found.size);
    return { file: path, content: found ? Buffer.from(found.content, "base64") : null };
  }
  return onlyOne(await Promise.all(settingsFiles.map(spelling)));
}
