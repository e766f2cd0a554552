import { pickExistingFile, type SettingsFile } from "./files.ts";
import { parseFile } from "./reader/read.ts";
import { repositorySchema } from "./schemas/repository.ts";
import type { RepositorySettings } from "./settings.ts";

/** Throws an `InvalidFile`, whose errors have line numbers. `file` names it in errors. */
export function parseRepositorySettings(file: string, content: string | Uint8Array): RepositorySettings {
  return parseFile(file, content, repositorySchema);
}

export const settingsFiles = [".github/divisi.yml", ".github/divisi.yaml"] as const;

interface FileReader {
  /** Null when there is no such file. */
  read(path: string): Promise<Buffer | null>;
}

export async function readSettingsFile(reader: FileReader): Promise<SettingsFile | null> {
  return pickExistingFile(
    await Promise.all(settingsFiles.map(async (file) => ({ file, content: await reader.read(file) }))),
  );
}
