import { basename } from "node:path/posix";
import { statOf } from "./walk.ts";

const cacheMarks = ["pyvenv.cfg", "CACHEDIR.TAG"];
const installMarks = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/** Whether a tool made this folder for itself. A `node_modules` that was written by hand, as a fixture, is not one. */
export function isToolOutput(root: string, folder: string): boolean {
  const name = basename(folder);
  const marks = name === "node_modules" ? installMarks : cacheMarks;
  return name === "__pycache__" || marks.some((mark) => statOf(root, `${folder}/${mark}`));
}
