import { join } from "node:path";
import { readIfPresent, type SettingsFile } from "../config/files.ts";
import { readSettingsFile } from "../config/repository.ts";
import { readSparseFile } from "../git/local-repository.ts";

/** The settings in a working tree, committed or not. Where a sparse checkout hides them, the committed ones. */
export function readLocalSettings(root: string): Promise<SettingsFile | null> {
  return readSettingsFile({ read: async (path) => readIfPresent(join(root, path)) ?? readSparseFile(root, path) });
}
