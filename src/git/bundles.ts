import { git } from "./git.ts";
import { checkedId, formatOf } from "./git-folder.ts";
import type { Objects } from "./objects.ts";
import { smallPack } from "./small-pack.ts";
import { tidyMirror } from "./upkeep.ts";
import { isWhole } from "./whole-commits.ts";

/** In git's bundle format. `git bundle` itself would need a ref and a second process, and refuses an empty one. */
export async function writeBundle(objects: Objects, commit: string, without: string[]): Promise<Buffer> {
  const header = [
    formatOf(commit) === "sha1" ? "# v2 git bundle" : "# v3 git bundle\n@object-format=sha256",
    ...without.map((id) => `-${checkedId(id)}`),
    `${checkedId(commit)} refs/heads/divisi`,
  ];
  const pack =
    (await smallPack(objects, commit, without)) ??
    (await git(["pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet"], {
      folder: objects.folder,
      input: revisionLines([commit], without),
    }));
  return Buffer.concat([Buffer.from(`${header.join("\n")}\n\n`), pack]);
}

export async function readBundle(objects: Objects, content: Uint8Array): Promise<void> {
  const bundle = Buffer.from(content.buffer, content.byteOffset, content.byteLength);
  const end = bundle.indexOf("\n\n");
  const header = bundle.toString("latin1", 0, Math.max(end, 0));
  const commit = /^[0-9a-f]{40,64}(?= )/m.exec(header)?.[0];
  if (!/^# v[23] git bundle\n/.test(header) || commit === undefined) throw new Error("This is not a git bundle.");
  if (await isWhole(objects, commit)) return;
  for (const [needed] of header.matchAll(/(?<=^-)[0-9a-f]+/gm)) {
    if (!(await isWhole(objects, needed))) throw new Error(`The bundle of ${commit} needs the commit ${needed} first.`);
  }
  await git(["index-pack", "--stdin", "--fix-thin"], { folder: objects.folder, input: bundle.subarray(end + 2) });
  if (!(await isWhole(objects, commit))) throw new Error(`The bundle of ${commit} is incomplete.`);
  await tidyMirror(objects.folder);
}

/** Input for `git pack-objects --revs`. */
export function revisionLines(wanted: string[], known: string[]): string {
  return [...wanted.map((id) => `${id}\n`), ...known.map((id) => `^${id}\n`)].join("");
}
