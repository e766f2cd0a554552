// Names that Linux holds and other systems cannot. Gates run on one system, so they would never show it.
import type { Tree } from "../../git/mirror.ts";
import { isUtf8Name, parentDirectories, withoutInvisibles } from "../../git/names.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { groupBy } from "../../util/lists.ts";
import { listed } from "../../util/text.ts";

/**
 * The sets of files or directories in `tree` that macOS or Windows takes for one name. A set that one of the `earlier`
 * trees has does not count, nor does one that only moved with its directory.
 */
export async function newCollisions(tree: Tree, earlier: Tree[]): Promise<string[][]> {
  const paths = await tree.paths();
  const found = findCollisions(paths);
  if (found.length === 0) return [];
  const old = (await Promise.all(earlier.map((each) => each.paths()))).flatMap(findCollisions);
  const isWithin = (names: string[], others: string[]): boolean => names.every((name) => others.includes(name));
  const lastNames = (names: string[]): string[] => names.map((name) => name.slice(name.lastIndexOf("/") + 1));
  const remaining = new Set(withDirectories(paths));
  const moved = old.filter((names) => !names.some((name) => remaining.has(name))).map(lastNames);
  return found.filter(
    (names) =>
      !old.some((others) => isWithin(names, others)) && !moved.some((others) => isWithin(lastNames(names), others)),
  );
}

export function describeCollisions(collisions: string[][]): string {
  const [first = [], ...others] = collisions;
  const more = others.length > 0 ? ` So do ${listed(others.flat(), 6)}.` : "";
  return `${listed(first)} differ only in letter case or Unicode form.${more} macOS or Windows takes such names for one, and cannot check out both. Use the name that is already there, or a clearly different one.`;
}

function findCollisions(paths: string[]): string[][] {
  return [...groupBy(withDirectories(paths), fold).values()].filter((names) => names.length > 1);
}

function withDirectories(paths: string[]): string[] {
  const all = new Set<string>();
  for (const path of paths) {
    // Most files are in a directory that has been seen, with its parents.
    if (!all.has(path.slice(0, path.lastIndexOf("/")))) for (const parent of parentDirectories(path)) all.add(parent);
    all.add(path);
  }
  return [...all];
}

/** `toLowerCase` gives a sigma another form at the end of a word, which no file system does. */
function fold(path: string): string {
  return /^[ -~]*$/.test(path)
    ? path.toLowerCase()
    : withoutInvisibles(path).normalize("NFD").toLowerCase().replaceAll("ς", "σ");
}

const limits: [isBroken: (path: string) => boolean, problem: string][] = [
  [
    (path) => /(^|\/)(con|prn|aux|nul|com[1-9]|lpt[1-9]|conin\$|conout\$) *([./]|$)/i.test(path),
    "Git on Windows cannot check it out, because the name is that of a device.",
  ],
  [
    (path) => /[<>:"|?*\\]|[^ -\uffff]/.test(path),
    'Git on Windows cannot check it out, because the name holds a control character or one of `<>:"|?*\\`.',
  ],
  [(path) => /[. ](\/|$)/.test(path), "Git on Windows cannot check it out, because a name ends in a dot or a space."],
  [(path) => !isUtf8Name(path), "macOS cannot check it out, because the name is not UTF-8."],
];

/** Not a refusal: many repositories are never checked out there, and a task may need just such a name. */
export function unportableName(path: string): Notice[] {
  const detail = limits.find(([isBroken]) => isBroken(path))?.[1];
  return detail === undefined ? [] : [{ kind: "unportable-name", path, detail }];
}
