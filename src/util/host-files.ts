import { accessSync, constants, existsSync, readFileSync, realpathSync, statSync } from "node:fs";

/** Empty when it cannot be read. */
export function readTextOrEmpty(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** Null when nothing can be reached there. */
export function realPathOrNull(path: string): string | null {
  try {
    // Many are missing, and an exception costs more than a second system call.
    return existsSync(path) ? realpathSync.native(path) : null;
  } catch {
    return null;
  }
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}
