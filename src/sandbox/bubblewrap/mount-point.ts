import { lstatSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type { Folders } from "../../adapters/invocation.ts";
import { isWithin } from "../../util/host-files.ts";

/**
 * Makes the way to `target`, a host path within the place, out of plain folders. Bubblewrap would follow a link that an
 * earlier process left there, at a moment when it still sees the whole host.
 */
export function clearMountPoint({ worktree, home, tmp }: Folders, target: string, source: string): void {
  const root = [worktree, home, tmp].find((folder) => isWithin(target, folder));
  if (!root) throw new Error(`${target} is not within the folders of its launch.`);
  const names = relative(root, target).split("/");
  const endsInFile = !statSync(source).isDirectory();
  let path = root;
  for (const [index, name] of names.entries()) {
    path = join(path, name);
    const wantsFile = endsInFile && index === names.length - 1;
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (wantsFile ? found?.isFile() : found?.isDirectory()) continue;
    rmSync(path, { recursive: true, force: true });
    if (!wantsFile) mkdirSync(path);
  }
}
