import { closeSync, constants, existsSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { userConfig } from "../git/mirror.ts";

/** In a file and not in variables, so that a test that sets its own identity gets it. */
export const gitConfig: string = `${userConfig}\n[safe]\ndirectory = *\n`;

const hasProcFd = existsSync("/proc/self/fd");

/** Adds the files that are not there yet. An earlier process may have left symlinks, so none is followed. */
export function populateHome(home: string, files: Record<string, string>): void {
  for (const [path, content] of Object.entries(files)) {
    if (content === "") continue;
    const opened: number[] = [];
    try {
      let folder = home;
      for (const name of path.includes("/") ? dirname(path).split("/") : []) {
        folder = join(folder, name);
        if (!existsSync(folder)) mkdirSync(folder);
        const fd = openSync(folder, constants.O_DIRECTORY | constants.O_NOFOLLOW);
        opened.push(fd);
        // Go on through the descriptor, so that swapping the folder for a symlink now has no effect.
        if (hasProcFd) folder = `/proc/self/fd/${fd}`;
      }
      writeFileSync(join(folder, basename(path)), content, { flag: "wx" });
    } catch (error) {
      if (!["EEXIST", "ENOTDIR", "ELOOP", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    } finally {
      for (const fd of opened) closeSync(fd);
    }
  }
}
