import { basename } from "node:path/posix";
import { isFolder } from "./inventory.ts";
import type { Known } from "./survey.ts";
import { isToolOutput } from "./tool-output.ts";
import { walk } from "./walk.ts";

const dependencyFolder = /^(node_modules|bower_components|\.git|.*\.egg-info)$/;
const mostListedFiles = 1000;

/**
 * What is not tracked, right after set-up. A folder of dependencies counts whole, with whatever is written there later.
 * Any other counts file by file, since a task may well add its own files to a folder that set-up made.
 */
export async function setupOutputOf(
  root: string,
  known: Known,
  isInstalled: (path: string) => boolean,
): Promise<string[]> {
  const output: string[] = [];
  const isWhole = (folder: string): boolean =>
    isInstalled(folder) || dependencyFolder.test(basename(folder)) || isToolOutput(root, folder);

  async function contentOf(folder: string): Promise<string[]> {
    const paths: string[] = [];
    await walk(root, folder, (path, stats) => {
      if (stats.isDirectory() && !isWhole(path)) return paths.length <= mostListedFiles;
      paths.push(path);
      return false;
    });
    return paths.length > mostListedFiles ? [folder] : paths;
  }

  await walk(root, "", async (path, stats) => {
    const tracked = known.inventory.get(path);
    if (tracked && isFolder(tracked) === stats.isDirectory()) return !known.submodules.has(path);
    output.push(...(stats.isDirectory() && !isWhole(path) ? await contentOf(path) : [path]));
    return false;
  });
  return output;
}
