import { readFileSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { errorMessage, UserError } from "../util/errors.ts";
import { checkFileSize } from "./reader/limits.ts";

/** A settings file's bytes, or null when it is not there. */
export function readIfPresent(path: string): Buffer | null {
  try {
    const stats = statSync(path);
    // A pipe or a device might never end.
    if (!stats.isFile() && path !== devNull) throw new Error("it is not a regular file");
    checkFileSize(path, stats.size);
    return readFileSync(path);
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return null;
    throw new UserError(
      { cause: `${path} cannot be read (${errorMessage(error)}).`, remedy: "Make it a file that this user can read." },
      { cause: error },
    );
  }
}

export interface SettingsFile {
  file: string;
  content: Buffer;
}

/** The one file that exists among alternative names, such as `.yml` and `.yaml`. Throws if several do. */
export function pickExistingFile(candidates: { file: string; content: Buffer | null }[]): SettingsFile | null {
  const [first, second] = candidates.flatMap(({ file, content }) => (content ? [{ file, content }] : []));
  if (!first || !second) return first ?? null;
  throw new UserError({ cause: `Both ${first.file} and ${second.file} exist.`, remedy: "Keep one of them." });
}
