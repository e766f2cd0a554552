import { join } from "node:path";
import type { Tree } from "../git/mirror.ts";
import { onlyOne, readIfPresent, type SettingsFile } from "./files.ts";
import { parseFile } from "./reader/read.ts";
import { repositorySchema } from "./schemas/repository.ts";
import type { RepositorySettings } from "./settings.ts";

/** Throws an `InvalidFile`, whose faults have lines. `file` names it in errors. */
export function parseRepositorySettings(file: string, content: string | Uint8Array): RepositorySettings {
  return parseFile(file, content, repositorySchema);
}

export const settingsFiles = [".github/divisi.yml", ".github/divisi.yaml"] as const;

export async function readSettingsFile(tree: Pick<Tree, "read">): Promise<SettingsFile | null> {
  return onlyOne(await Promise.all(settingsFiles.map(async (file) => ({ file, content: await tree.read(file) }))));
}

/** From a working tree. */
export function readSettingsFileFrom(folder: string): SettingsFile | null {
  return onlyOne(settingsFiles.map((file) => ({ file, content: readIfPresent(join(folder, file)) })));
}
