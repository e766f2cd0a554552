// Follows links within a commit. Tools often share their instructions and skills through one.

import { posix } from "node:path";
import type { Tree } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";

const maxDepth = 3;
const maxLinks = 1000;
const maxFound = 20_000;
const deadLink = `A link must lead to a file or folder of the commit, through at most ${maxDepth} links. None is followed after ${maxLinks} links or ${maxFound} files.`;

interface LinkFollower {
  /** Null if it leads to nothing in the commit. */
  realPath(path: string): Promise<string | null>;
  /** Where each file under a folder really is, by the rest of its own path. */
  filesUnder(folder: string): Promise<Map<string, string>>;
}

export function linkFollower(tree: Tree, paths: string[], onLost?: (path: string, why: string) => void): LinkFollower {
  let [followed, found] = [0, 0];

  /** Where a link leads, as a path with no link in it. `.` is the root. */
  async function follow(link: string, depth: number): Promise<string | null> {
    if (depth === maxDepth || ++followed > maxLinks || found > maxFound) return null;
    const target = String(await tree.read(link));
    return posix.isAbsolute(target) ? null : resolve(posix.join(posix.dirname(link), target), depth + 1);
  }

  /** Only what is met at depth 0 is reported, so a chain of links is named once, by its first. */
  async function resolve(path: string, depth: number): Promise<string | null> {
    let real = ".";
    for (const name of path.split("/").filter((each) => each !== "" && each !== ".")) {
      const step = posix.join(real, name);
      const mode = (await tree.entry(step))?.mode;
      if (!mode) return null;
      const next = mode === modes.link ? await follow(step, depth) : mode === modes.submodule ? null : step;
      if (next === null) {
        if (depth === 0) onLost?.(step, mode === modes.link ? deadLink : "It is a submodule.");
        return null;
      }
      real = next;
    }
    return real;
  }

  /** `outer` has the folders that led here, since a link may lead back to one. */
  async function filesUnder(folder: string, outer: string[]): Promise<Map<string, string>> {
    const top = await resolve(folder, 0);
    if (top === null || outer.includes(top)) return new Map();
    if (paths.includes(top)) return new Map([["", top]]);
    const prefix = top === "." ? "" : `${top}/`;
    const files = new Map<string, string>();
    for (const path of paths.filter((each) => each.startsWith(prefix))) {
      const mode = (await tree.entry(path))?.mode;
      const isFile = mode === modes.file || mode === modes.executable;
      if (isFile) found++;
      for (const [rest, source] of isFile ? [["", path] as const] : await filesUnder(path, [...outer, top])) {
        files.set(`/${path.slice(prefix.length)}${rest}`, source);
      }
    }
    return files;
  }

  return { realPath: (path) => resolve(path, 0), filesUnder: (folder) => filesUnder(folder, []) };
}
