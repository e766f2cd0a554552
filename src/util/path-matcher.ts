import picomatch from "picomatch";
import { BoundedMap } from "./bounded-map.ts";

export type PathMatcher = (path: string) => boolean;

/**
 * A pattern matches literally first, as a file or a folder, and then as a glob. Dot files match, and `!` is a letter.
 * The rules decide ownership with this, so a change of meaning needs a new rules version.
 */
export function pathMatcher(patterns: readonly string[]): PathMatcher {
  const globs = patterns.filter(isGlob).map(fileOrFolderMatcher);
  return (path) => patterns.some((pattern) => isInFolder(path, pattern)) || globs.some((matches) => matches(path));
}

/** A glob must match the whole path: `src/*` leaves out `src/lib/a.js`. */
export function globMatcher(globs: string[], options: { nonegate?: boolean } = {}): PathMatcher {
  const matches = picomatch(globs, { dot: true, ...options });
  return (path) => matches(path);
}

/** Whether a relative path is `folder` or lies below it. */
export function isInFolder(path: string, folder: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

export function isGlob(pattern: string): boolean {
  return /[*?[{(]/.test(pattern);
}

/** Every attempt is checked against the same patterns, which cost more to compile than to run. */
const compiled = new BoundedMap<PathMatcher>(500);

function fileOrFolderMatcher(glob: string): PathMatcher {
  const matches = compiled.get(glob) ?? globMatcher([glob, `${glob}/**`], { nonegate: true });
  compiled.set(glob, matches);
  return matches;
}
