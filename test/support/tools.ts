import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Where the scripts in `.ci/install` put the pinned programs that the slow tests use. */
export const toolsFolder = process.env.DIVISI_TEST_TOOLS ?? join(homedir(), ".cache", "divisi-tools");

/** A slow test fails without its tool, so that CI can never skip one unnoticed. */
export function installedTool(path: string) {
  const full = join(toolsFolder, path);
  if (!existsSync(full)) throw new Error(`${full} is missing. Run the scripts in .ci/install.`);
  return full;
}
