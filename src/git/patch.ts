import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { clip } from "../util/text.ts";
import { git } from "./git.ts";
import { checkedId, writeAtomically } from "./git-folder.ts";
import type { Objects } from "./objects.ts";
import { editTree } from "./trees.ts";

const mostBytes = 64 * 1024 * 1024;

export async function patchBetween(
  objects: Objects,
  from: string,
  to: string,
  { paths, maxBytes = mostBytes }: { paths?: string[]; maxBytes?: number } = {},
): Promise<string> {
  // Paths choose a tree instead of going on the command line, which holds neither every name nor any number of them.
  const edits = paths?.map((path) => ({ path, from: to }));
  const target = edits ? await editTree(objects, from, edits) : to;
  if (from === target) return "";

  async function sections(config: Record<string, string>): Promise<Buffer[]> {
    const options = ["-r", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv"];
    const args = ["diff-tree", ...options, checkedId(from), checkedId(target), "--"];
    const output = await git(args, { folder: objects.folder, config, maxBytes });
    const texts = output.toString("latin1").split(/(?<=\n)(?=diff --git )/);
    return texts.map((text) => Buffer.from(text, "latin1"));
  }

  let files = await sections({});
  if (Buffer.concat(files).length <= maxBytes && !files.every((file) => isUtf8(file))) {
    // A string cannot hold text in another encoding, so those files go as binary.
    writeAtomically(objects.folder, "info/all-binary", "* -diff\n");
    const binary = await sections({ "core.attributesFile": join(objects.folder, "info/all-binary") });
    files = files.map((file, index) => (isUtf8(file) ? file : (binary[index] ?? file)));
  }
  return clip(Buffer.concat(files).toString(), maxBytes, "\n… [cut]\n");
}
