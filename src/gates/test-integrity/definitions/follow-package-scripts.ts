import { posix } from "node:path";
import type { ScriptCall } from "../../detect/parsers/package-json.ts";
import { namesScript, parsePackageJson } from "../../detect/parsers/package-json.ts";
import { readBoth } from "../comparison.ts";
import type { Walk } from "./walk.ts";

/** Each script that the call names, with its `pre` and `post` scripts. */
export async function followPackageScripts(
  walk: Walk,
  { names, inWorkspaces }: ScriptCall,
  folder: string,
): Promise<void> {
  const isWorkspace = (path: string): boolean =>
    path.endsWith("/package.json") && /^(?:[^./][^/]*\/)+package\.json$/.test(posix.relative(folder, path));
  const paths = inWorkspaces
    ? (await walk.comparison.before.paths()).filter(isWorkspace)
    : [posix.join(folder, "package.json")];
  const manifests = await Promise.all(
    paths.map(async (path) => ({ path, ...(await readBoth(walk.comparison, path)) })),
  );
  for (const { path, ...file } of manifests) {
    // A workspace that was moved or deleted is judged by its tests.
    if (file.before === null || (inWorkspaces && file.after === null)) continue;
    const [before, after] = [parsePackageJson(file.before).scripts, parsePackageJson(file.after ?? "").scripts];
    const called = Object.keys(before).filter((name) => names.some((pattern) => namesScript(pattern, name)));
    for (const name of called.flatMap((script) => [`pre${script}`, script, `post${script}`])) {
      const texts = { before: before[name] ?? "", after: after[name] ?? "" };
      const location = { path, folder: posix.dirname(path), label: `the script \`${name}\` in \`${path}\`` };
      if (walk.record({ kind: "commands", ...location, ...texts })) await walk.follow(texts.before, location.folder);
    }
  }
}
