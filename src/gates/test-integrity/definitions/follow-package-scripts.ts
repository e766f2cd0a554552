import { posix } from "node:path";
import picomatch from "picomatch";
import type { ScriptCall } from "../../detect/parsers/package-json.ts";
import { parsePackageJson } from "../../detect/parsers/package-json.ts";
import { readBoth } from "../comparison.ts";
import type { Walk } from "./walk.ts";

/** Each script that the call names, with its `pre` and `post` scripts. */
export async function followPackageScripts(
  walk: Walk,
  { names, everywhere }: ScriptCall,
  folder: string,
): Promise<void> {
  const isMember = picomatch(posix.join(folder, "*/**/package.json"));
  const manifests = everywhere
    ? (await walk.comparison.before.paths()).filter((path) => isMember(path))
    : [posix.join(folder, "package.json")];
  for (const path of manifests) {
    const file = await readBoth(walk.comparison, path);
    // A workspace that moved or went is judged by its tests.
    if (file.before === null || (everywhere && file.after === null)) continue;
    const [before, after] = [parsePackageJson(file.before).scripts, parsePackageJson(file.after ?? "").scripts];
    const called = Object.keys(before).filter((name) => names.some((glob) => glob && picomatch.isMatch(name, glob)));
    for (const name of called.flatMap((script) => [`pre${script}`, script, `post${script}`])) {
      const texts = { before: before[name] ?? "", after: after[name] ?? "" };
      const place = { path, folder: posix.dirname(path), label: `the script \`${name}\` in \`${path}\`` };
      if (walk.note({ kind: "commands", ...place, ...texts })) await walk.follow(texts.before, place.folder);
    }
  }
}
