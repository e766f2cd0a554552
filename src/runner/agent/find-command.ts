import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { isExecutable } from "../process/host-files.ts";

/** The absolute path of an executable. Relative entries of PATH are skipped, since they could lie in a repository. */
export function findCommand(command: string, searchPath: string = ""): string | null {
  if (command.includes("/")) return isExecutable(command) ? resolve(command) : null;
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder));
  // Every run looks for every adapter's tool, and a miss in `isExecutable` costs an exception.
  return folders.map((folder) => join(folder, command)).find((path) => existsSync(path) && isExecutable(path)) ?? null;
}
