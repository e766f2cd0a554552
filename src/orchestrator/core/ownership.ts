import { isGlob, isInFolder, type PathMatcher, pathMatcher } from "../../util/path-matcher.ts";
import type { TaskOutline } from "./model/plan.ts";

const lockFiles = new Map([
  [
    "package.json",
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
  ],
  ["pyproject.toml", ["uv.lock", "poetry.lock", "pdm.lock"]],
  ["Pipfile", ["Pipfile.lock"]],
  ["Cargo.toml", ["Cargo.lock"]],
  ["go.mod", ["go.sum"]],
  ["Gemfile", ["Gemfile.lock"]],
  ["composer.json", ["composer.lock"]],
]);

export function ownerOf(task: TaskOutline): PathMatcher {
  return pathMatcher(entriesOf(task));
}

/** The files that a task is plainly meant to write: those that it names in full, and the lock files that it owns. */
export function meantFor(task: TaskOutline): PathMatcher {
  const [owns, locks] = [ownerOf(task), [...lockFiles.values()].flat()];
  return (path) => task.files.includes(path) || (locks.includes(path.split("/").at(-1) ?? "") && owns(path));
}

/** Letter case is ignored, since a checkout on macOS or Windows ignores it too. */
export function protectedBy(patterns: string[]): PathMatcher {
  const matches = pathMatcher(patterns.map((pattern) => pattern.toLowerCase()));
  return (path) => matches(path.toLowerCase());
}

/** The entries that lie inside a protected pattern. Only these own protected paths, so `**` owns none. */
export function protectedEntries(task: TaskOutline, patterns: string[]): string[] {
  return task.files.filter(protectedBy(patterns));
}

/** Errs towards yes, which costs only time. */
export function mayOverlap(one: TaskOutline, other: TaskOutline): boolean {
  const others = entriesOf(other);
  return entriesOf(one).some((a) =>
    others.some((b) => isInFolder(a, b) || isInFolder(b, a) || ((isGlob(a) || isGlob(b)) && meet(shape(a), shape(b)))),
  );
}

/** A manifest brings its lock file, which in a workspace lies in a folder above it. */
function entriesOf({ files }: TaskOutline): string[] {
  return files.flatMap((entry) => {
    const segments = entry.split("/");
    const locks = lockFiles.get(segments.at(-1) ?? "") ?? [];
    return [
      entry,
      ...locks.flatMap((lock) => segments.map((_, depth) => [...segments.slice(0, depth), lock].join("/"))),
    ];
  });
}

/** An entry's segments, with at most one `**`. What has no extension may be a folder. */
function shape(entry: string): string[] {
  const segments = entry.split("/");
  const last = segments.at(-1) ?? "";
  const isFile = /\.[\w{},]+$/.test(last) && !/^\.[^.]*$/.test(last);
  const deep = segments.findIndex((segment) => segment.includes("**") || /[{(][^})]*$/.test(segment));
  if (deep < 0) return isFile ? segments : [...segments, "**"];
  return [
    ...segments.slice(0, deep),
    "**",
    ...(isFile && deep < segments.length - 1 && !/^[^{]*}/.test(last) ? [last] : []),
  ];
}

function meet(one: string[], other: string[]): boolean {
  const [a, b] = [one[0], other[0]];
  if (a === "**" || b === "**") return segmentsMeet(one.at(-1) ?? "**", other.at(-1) ?? "**");
  if (a === undefined || b === undefined) return a === b;
  return segmentsMeet(a, b) && meet(one.slice(1), other.slice(1));
}

/** Two names can be the same only if their fixed starts agree, and their fixed ends. */
function segmentsMeet(a: string, b: string): boolean {
  if (!isGlob(a) && !isGlob(b)) return a === b;
  const [partsA, partsB] = [a.split(/[*?[\]{}()!+@]/), b.split(/[*?[\]{}()!+@]/)];
  const [startA = "", startB = "", endA = "", endB = ""] = [partsA[0], partsB[0], partsA.at(-1), partsB.at(-1)];
  return (startA.startsWith(startB) || startB.startsWith(startA)) && (endA.endsWith(endB) || endB.endsWith(endA));
}
